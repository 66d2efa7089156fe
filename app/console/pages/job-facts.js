// How a job is named and summed up, wherever it is shown.

import { ANALYSES } from "../model/analyses.js";
import { badge } from "../ui/blocks.js";
import { words } from "../ui/format.js";

const TONES = { running: "busy", succeeded: "good", failed: "bad" };

export const jobTitle = ({ kind, target }) =>
  kind === "train"
    ? `Training to predict ${target}`
    : (ANALYSES[kind]?.title ?? words(kind));

export const statusBadge = ({ status }) => badge(words(status), TONES[status]);

export function secondsRun({ started_at, finished_at }) {
  const end = finished_at ? Date.parse(finished_at) : Date.now();
  return Math.max(0, end - Date.parse(started_at)) / 1000;
}
