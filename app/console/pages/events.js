// What has happened in the workspace, newest first.

import { may } from "../api/session.js";
import { EVENT_TYPES, eventTable } from "../events/sentences.js";
import { emptyState, heading } from "../ui/blocks.js";
import { select } from "../ui/controls.js";
import { listing } from "../ui/listing.js";
import { fromList, picker } from "../ui/picker.js";

const names = fromList("v1/models", ({ name }) => [name, name], { alias: "latest" });

// Events outlive their models, so any name that is typed can be chosen.
async function anyName(typed) {
  const found = await names(typed);
  if (typed && !found.choices.some(([name]) => name === typed)) {
    found.choices.push([typed, typed, "No model has this name now"]);
  }
  return found;
}

export async function eventsPage({ signal }) {
  const types = EVENT_TYPES.filter(
    ([type]) => may("admin") || !type.startsWith("key."),
  );
  const filters = [
    ["type", "Type", select([[undefined, "All types"], ...types])],
    ["model", "Model", picker(anyName, { placeholder: "All models" })],
  ];
  const advice = "Finished jobs, promotions, drift and deletions will be listed here.";
  const draw = (events) =>
    events.length > 0
      ? eventTable("Events", events)
      : emptyState("clock", "No events yet", advice);
  return [
    heading({ title: "Events", about: "What has happened, and which key caused it." }),
    await listing("v1/events", signal, draw, { filters }),
  ];
}
