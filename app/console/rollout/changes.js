// The changes that can be made to an alias. Each first says what it will do.

import { call, find, path } from "../api/client.js";
import { trialTerms } from "../events/sentences.js";
import { failure, warnings } from "../ui/blocks.js";
import { confirmed, dialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { modelTitle } from "../ui/format.js";
import { reload } from "../ui/links.js";
import { trialOf } from "./state.js";

const aliasRoute = (id, alias) => path`v1/models/${id}/aliases/${alias}`;

/** The version that has the alias now. `name@3` and `name@latest` are no aliases. */
async function holderOf(name, alias) {
  const model = await find(path`v1/models/${`${name}@${alias}`}`);
  return model?.aliases.includes(alias) ? model : null;
}

/** Moves the alias to `model`, or with `terms` ({share} or {shadow}) puts it on trial. */
export async function point(alias, model, terms) {
  const ref = `${model.name}@${alias}`;
  const holder = await holderOf(model.name, alias);
  if (terms && (!holder || holder.id === model.id)) {
    const now = holder ? "this one" : "none yet";
    throw new Error(
      `A trial runs beside another version, and ${ref} points at ${now}.`,
    );
  }
  if (holder && !(await agreed(alias, holder, model, terms))) return;
  const action = terms
    ? `Put version ${model.version} on trial`
    : `Pointed ${alias} at version ${model.version}`;
  const put = (body) => call("PUT", aliasRoute(model.id, alias), { body, action });
  let answer;
  try {
    answer = await put(terms);
  } catch (error) {
    if (error.code !== "incompatible_model") throw error;
    if (!(await agreedToForce(ref, model, error))) return;
    answer = await put({ ...terms, force: true });
  }
  reload();
  const notices = answer.warnings.slice(model.warnings.length);
  if (notices.length > 0) dialog(action, warnings(notices));
}

function agreed(alias, holder, model, terms) {
  const trial = trialOf(holder, alias);
  const now = `Requests to ${model.name}@${alias} now go to version ${holder.version}.`;
  const displaced = trial && trial.model_id !== model.id;
  const ends = displaced ? ` The trial of version ${trial.version} ends.` : "";
  if (terms) {
    const next = `Version ${model.version} will run beside it, ${trialTerms(terms)}.`;
    const title = `Try ${modelTitle(model)} under ${alias}?`;
    return confirmed(title, `${now} ${next}${ends}`, "Start trial");
  }
  if (holder.id === model.id && !trial) return true;
  const next = `They will all go to version ${model.version} at once.`;
  return confirmed(`Move ${alias}?`, `${now} ${next}${ends}`, "Move");
}

function agreedToForce(ref, model, { message }) {
  // Its last sentence is advice on what to send to the API.
  const reasons = failure({
    message: message.replace(/ Give it another alias.*$/, ""),
  });
  const advice = h(
    "p",
    "Give it another alias, or force it once the callers are ready.",
  );
  return dialog(`Force ${modelTitle(model)} into ${ref}?`, [reasons, advice], "Force");
}

/** The same requests do something else once another user has moved the alias. */
async function confirmedAndUnchanged({ alias, holder, trial }, ...question) {
  if (!(await confirmed(...question))) return false;
  const now = await holderOf(holder.name, alias);
  if (now?.id === holder.id && trialOf(now, alias)?.model_id === trial?.model_id) {
    return true;
  }
  reload();
  throw new Error(
    `${alias} has changed since this page was drawn, so nothing was done.`,
  );
}

export async function rollBack(state) {
  const { alias, holder, previous } = state;
  const ref = `${holder.name}@${alias}`;
  const consequence = `Requests to ${ref} will go back from version ${holder.version} to version ${previous.version} at once.`;
  const question = [`Roll back ${alias}?`, consequence, "Roll back"];
  if (!(await confirmedAndUnchanged(state, ...question))) return;
  await call("POST", path`v1/models/${ref}/rollback`, {
    action: `Rolled back ${alias}`,
  });
  reload();
}

export async function endTrial(state) {
  const { alias, holder, trial } = state;
  const consequence = `Only version ${holder.version} will get the requests to ${holder.name}@${alias}.`;
  const question = [
    `End the trial of version ${trial.version}?`,
    consequence,
    "End trial",
  ];
  if (!(await confirmedAndUnchanged(state, ...question))) return;
  await call("DELETE", aliasRoute(trial.model_id, alias), { action: "Ended a trial" });
  reload();
}

export async function removeAlias(state) {
  const { alias, holder } = state;
  const consequence = `Requests to ${holder.name}@${alias} will fail, and this cannot be rolled back.`;
  const question = [`Remove ${alias}?`, consequence, "Remove"];
  if (!(await confirmedAndUnchanged(state, ...question))) return;
  await call("DELETE", aliasRoute(holder.id, alias), { action: "Removed an alias" });
  reload();
}
