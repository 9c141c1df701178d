// SPDX-License-Identifier: MIT
import { eq, relations } from "drizzle-orm";
import { drizzle } from "drizzle-orm/node-postgres";
import { bigint, bigserial, integer, pgTable, text } from "drizzle-orm/pg-core";
import { Pool } from "pg";
import { key, snowflake } from "./drizzle";
import { compare } from "./keys.mjs";

compare(async (ours) => {
  const orders = pgTable("orders", {
    id: ours ? key() : bigserial({ mode: "number" }).primaryKey(),
    name: text().unique(),
    total: integer(),
    whole: ours ? snowflake() : bigint({ mode: "number" }),
  });
  const links = relations(orders, ({ one }) =>
    ({ partOf: one(orders, { fields: [orders.whole], references: [orders.id] }) }));
  const pool = new Pool(), db = drizzle(pool, { schema: { orders, links } });
  await pool.query(`DROP TABLE IF EXISTS orders; CREATE TABLE orders (
    id ${orders.id.getSQLType()} PRIMARY KEY, name text UNIQUE, total int,
    whole ${orders.whole.getSQLType()} REFERENCES orders)`);
  const calls = {
    insert: () => db.insert(orders).values([{ name: "a" }, { name: "b" }]).returning(),
    async select() {
      const [{ id }] = await db.select().from(orders);
      return db.select().from(orders).where(eq(orders.id, id));
    },
    upsert: () => db.insert(orders).values([{ name: "a" }, { name: "c" }])
      .onConflictDoUpdate({ target: orders.name, set: { total: 1 } }).returning(),
    async relations() {
      const [whole] = await db.insert(orders).values({ name: "d" }).returning();
      await db.insert(orders).values({ name: "e", whole: whole.id });
      const part = await db.query.orders.findFirst({
        where: eq(orders.name, "e"), with: { partOf: true },
      });
      return [part, part!.partOf];
    },
  };
  const rows = async () => (await pool.query("SELECT id, name FROM orders")).rows;
  return { calls, rows, close: () => pool.end() };
});
