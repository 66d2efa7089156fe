// Changes to a spec's shape. `types` are the schemas of those that a node may have.

import { isObject } from "./inputs.js";
import { parametersOf, slotsOf } from "./schema.js";

/** The members in a node's first slot, which are those that it is an ensemble of. */
export function membersOf(node, types) {
  const type = types.get(node?.type);
  const [slot] = type ? slotsOf(type) : [];
  return [(slot && node[slot.name]) ?? []].flat();
}

export const newMember = ({ types }) => ({ type: [...types.keys()][0] });

function withMembers(node, types, members) {
  const [slot] = slotsOf(types.get(node.type));
  if (!slot || (members.length === 0 && !slot.required)) return node;
  const held = members.length > 0 ? members : [newMember(slot)];
  return { ...node, [slot.name]: slot.many ? held : held[0] };
}

/** It keeps its members, and the parameters that mean the same in both types. */
export function retyped(node, types, name) {
  const before = types.get(node?.type)?.properties ?? {};
  const kept = parametersOf(types.get(name))
    .filter(([key, { description }]) => {
      return key in before && key in node && before[key].description === description;
    })
    .map(([key]) => [key, node[key]]);
  const changed = { type: name, ...Object.fromEntries(kept) };
  return withMembers(changed, types, membersOf(node, types));
}

/** As the one member of the first type that can hold it, or undefined if none can. */
export function wrapped(node, types) {
  const holds = ([, type]) => slotsOf(type)[0]?.types.has(node?.type);
  const [type] = [...types].find(holds) ?? [];
  return type && withMembers({ type }, types, [node]);
}

/** The path of each parameter of a node and its members, as `tune` writes it. */
export function parameterPaths(node, types) {
  if (!isObject(node) || !types.has(node.type)) return [];
  const type = types.get(node.type);
  const below = slotsOf(type).flatMap(({ name, many, types }) =>
    [node[name]].flat().flatMap((member, i) => {
      const prefix = many ? `${name}.${i}` : name;
      return parameterPaths(member, types).map((path) => `${prefix}.${path}`);
    }),
  );
  return [...parametersOf(type).map(([name]) => name), ...below];
}
