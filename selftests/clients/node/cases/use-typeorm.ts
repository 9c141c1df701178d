// SPDX-License-Identifier: MIT
import assert from "node:assert/strict";
import { Column, DataSource, Entity, ManyToOne, OneToMany, PrimaryGeneratedColumn } from "typeorm";
import { compare } from "./keys.mjs";
import { Keyed, SnowflakeKeys } from "./typeorm";

abstract class Serial {
  @PrimaryGeneratedColumn({ type: "bigint" }) id!: string;
}

compare(async (ours) => {
  const Base = ours ? Keyed : Serial;

  @Entity("orders")
  class Order extends Base {
    @Column("text", { unique: true }) name!: string;
    @Column("int", { default: 0 }) total!: number;
    @ManyToOne(() => Order, (order) => order.parts) whole?: Order;
    @OneToMany(() => Order, (order) => order.whole, { cascade: ["insert"] }) parts?: Order[];
  }

  const db = await new DataSource({
    type: "postgres", entities: [Order], subscribers: [SnowflakeKeys], dropSchema: true,
    synchronize: true, installExtensions: false,
  }).initialize();
  assert.deepEqual((await db.driver.createSchemaBuilder().log()).upQueries, []);
  const orders = db.getRepository(Order);
  const calls = {
    async "save twice"() {
      const order = await orders.save(orders.create({ name: "a" }));
      order.total = 1;
      return orders.save(order);
    },
    "save plain objects": () => orders.save([{ name: "b" }, { name: "c" }]),
    async insert() {
      const rows = [{ name: "d" }, { name: "e" }], { identifiers } = await orders.insert(rows);
      return [...rows, ...rows.map(({ name }, i) => ({ name, ...identifiers[i] }))];
    },
    async "the query builder"() {
      const row = { name: "f" };
      await db.createQueryBuilder().insert().into(Order).values(row).execute();
      return row;
    },
    async cascade() {
      const order = await orders.save({ name: "g", parts: [{ name: "h" }, { name: "i" }] });
      return [order, ...order.parts];
    },
    async relations() {
      const order = await orders.findOneOrFail({ where: { name: "g" }, relations: { parts: true } });
      return [order, ...order.parts!, await orders.findOneByOrFail({ id: order.id })];
    },
    async upsert() {
      const rows = [{ name: "a", total: 2 }, { name: "j", total: 2 }];
      await orders.upsert(rows, ["name"]);
      return rows;
    },
    async "upsert twice"() {
      const row = { name: "b", total: 3 };
      await orders.upsert(row, ["name"]);
      await orders.upsert(row, ["name"]);
      return [];
    },
  };
  return { calls, rows: () => db.query("SELECT id, name FROM orders"), close: () => db.destroy() };
});
