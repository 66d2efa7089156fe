// The server's own description of what a job takes.

import { get } from "../api/client.js";

let schemas;

/** Call this before the others. */
export async function loadSchemas(signal) {
  schemas ??= (await get("openapi.json", { signal })).components.schemas;
}

export const schemaNamed = (name) => schemas[name];

const resolved = (schema) =>
  schema.$ref ? schemas[schema.$ref.split("/").at(-1)] : schema;

/** Each form that a value may take. */
export function formsOf(schema) {
  const whole = resolved(schema);
  return whole.anyOf?.flatMap(formsOf) ?? [whole];
}

/** The schema of a training request's field, at a path such as ["bounds", "low"]. */
export const schemaAt = (loc) =>
  loc.reduce((schema, name) => formsOf(schema)[0].properties[name], schemas.JobRequest);

/** If the schema is that of a spec: the schema of each of its types, by name. */
export function typesOf(schema) {
  const union = formsOf(schema).find((form) => form.discriminator);
  const types = union?.oneOf.map(resolved);
  return types && new Map(types.map((type) => [type.properties.type.const, type]));
}

/** A type's fields that hold members, as {name, types, many, required, description}. */
export function slotsOf(type) {
  return Object.entries(type.properties).flatMap(([name, schema]) => {
    const types = typesOf(schema.items ?? schema);
    const required = type.required.includes(name);
    const { description, items } = schema;
    return types ? [{ name, types, many: Boolean(items), required, description }] : [];
  });
}

/** A type's other fields, as [name, schema] pairs. Groups of fields come last. */
export function parametersOf(type) {
  const taken = ["type", ...slotsOf(type).map(({ name }) => name)];
  const isGroup = ([, schema]) => formsOf(schema)[0].type === "object";
  return Object.entries(type.properties)
    .filter(([name]) => !taken.includes(name))
    .sort((a, b) => isGroup(a) - isGroup(b));
}
