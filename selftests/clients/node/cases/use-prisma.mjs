// SPDX-License-Identifier: MIT
import { defineContract, postgres18, postgresDriver } from "@prisma/orm-postgres/contract-builder";
import postgres from "@prisma/orm-postgres/runtime";
import { Pool } from "pg";
import { toJson } from "./json.mjs";
import { compare } from "./keys.mjs";
import { keyed } from "./prisma.mjs";

compare(async (ours) => {
  const contract = defineContract({ requiredCapabilities: [...postgres18, ...postgresDriver] },
    ({ field, model, rel, type }) => {
      const fields = {
        id: field.column(type.BigInt()).id(),
        name: field.column(type.String()).unique(),
        whole: field.column(type.BigInt()).optional(),
      };
      const relations = { partOf: rel.belongsTo("Order", { from: "whole", to: "id" }) };
      return { models: { Order: model("Order", { fields, relations }).sql({ table: "orders" }) } };
    });
  const pool = new Pool(), orders = postgres({ contract, pg: pool }).orm.public.Order;
  await pool.query(`DROP TABLE IF EXISTS orders; CREATE TABLE orders (
    id ${ours ? "bigint" : "bigserial"} PRIMARY KEY, name text UNIQUE, whole bigint)`);
  const row = ours ? keyed : (values) => values;
  const calls = {
    createAll: () => orders.createAll([{ name: "a" }, { name: "b" }].map(row)),
    upsert: () => orders.upsert({
      create: row({ name: "a" }), update: { whole: null }, conflictOn: ["name"],
    }),
    async relations() {
      const whole = await orders.create(row({ name: "c" }));
      const { id } = await orders.create(row({ name: "d", whole: whole.id }));
      const part = await orders.include("partOf").first({ id });
      return [part, part.partOf];
    },
  };
  const rows = async () => (await pool.query("SELECT id, name FROM orders")).rows;
  return { calls, rows, close: () => pool.end() };
}, toJson);
