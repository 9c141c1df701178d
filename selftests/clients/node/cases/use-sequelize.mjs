// SPDX-License-Identifier: MIT
import { DataTypes, Sequelize } from "sequelize";
import { compare } from "./keys.mjs";
import { key } from "./sequelize.mjs";

compare(async (ours) => {
  const { PGHOST: host, PGPORT: port } = process.env;
  const db = new Sequelize({ dialect: "postgres", host, port, logging: false });
  const Order = db.define("order", {
    id: ours ? key() : { type: DataTypes.BIGINT, primaryKey: true, autoIncrement: true },
    name: { type: DataTypes.TEXT, unique: true },
    total: DataTypes.INTEGER,
  });
  Order.hasMany(Order, { as: "parts" });
  await db.sync({ force: true });
  const calls = {
    "save twice": async () => (await Order.create({ name: "a" })).update({ total: 1 }),
    bulkCreate: () => Order.bulkCreate([{ name: "b" }, { name: "c" }]),
    findOrCreate: async () => (await Order.findOrCreate({ where: { name: "a" } }))[0],
    upsert: async () => (await Order.upsert({ name: "a", total: 2 }))[0],
    updateOnDuplicate: () => Order.bulkCreate([{ name: "b", total: 3 }, { name: "d", total: 3 }],
      { updateOnDuplicate: ["total"], conflictAttributes: ["name"] }),
    async relations() {
      const { id } = await Order.create({ name: "e", parts: [{ name: "f" }] }, { include: "parts" });
      const order = await Order.findByPk(id, { include: "parts" });
      return [order, ...order.parts];
    },
  };
  const rows = async () => (await db.query("SELECT id, name FROM orders"))[0];
  return { calls, rows, close: () => db.close() };
});
