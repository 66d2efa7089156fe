// Finds where each value of a JSON text lies, so that an error can be shown there.

const STRING = /"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[\da-fA-F]{4})*"/y;
const LITERAL = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/y;
const SPACE = /[ \t\r\n]*/y;

/** A mistake, and the characters from `start` to `end` that it is about. */
export class Fault extends Error {
  constructor(message, { start, end }) {
    super(message);
    Object.assign(this, { start, end });
  }
}

/**
 * The text as a tree of {start, end, children}; a field's span starts at its name.
 * Throws a Fault at a syntax error, since JSON.parse tells no position in every browser.
 */
export function scan(text) {
  let at = 0;
  function take(pattern) {
    SPACE.lastIndex = at;
    at += SPACE.exec(text)[0].length;
    pattern.lastIndex = at;
    const token = pattern.exec(text)?.[0];
    at += token?.length ?? 0;
    return token;
  }
  function fail(message) {
    const start = Math.max(0, Math.min(at, text.trimEnd().length - 1));
    throw new Fault(message, { start, end: start + 1 });
  }
  function value() {
    const token =
      take(STRING) ?? take(LITERAL) ?? take(/[{[]/y) ?? fail("Expected a value.");
    const node = { start: at - token.length, end: at, children: new Map() };
    if (token === "{") members(/}/y, "}", () => field(node.children));
    if (token === "[")
      members(/]/y, "]", () => node.children.set(node.children.size, value()));
    return node;
  }
  function field(fields) {
    const token = take(STRING) ?? fail("Expected a name in double quotes.");
    const [name, start] = [JSON.parse(token), at - token.length];
    if (fields.has(name))
      throw new Fault(`${token} is given twice.`, { start, end: at });
    if (!take(/:/y)) fail("Expected a colon.");
    fields.set(name, { ...value(), start });
  }
  function members(closing, bracket, member) {
    if (take(closing)) return;
    do member();
    while (take(/,/y));
    if (!take(closing)) fail(`Expected a comma or ${bracket}.`);
  }
  const root = value();
  if (take(/$/y) === undefined) fail("Expected nothing more.");
  return root;
}

/** The span at a path such as ["estimators", 0], or as near to it as the text goes. */
export function locate(node, [step, ...rest]) {
  const child = node.children.get(step);
  return child ? locate(child, rest) : node;
}
