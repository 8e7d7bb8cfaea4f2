// The configuration's JSON Schema, with which an editor completes and checks config.yaml.
import { z } from "zod";
import { configSchema } from "./schema.js";

export const jsonSchema = (): object => ({
  ...z.toJSONSchema(configSchema, { io: "input", target: "draft-7" }),
  title: "coatcheck configuration",
});
