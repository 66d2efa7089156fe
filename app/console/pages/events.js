// What has happened in the workspace, newest first.

import { may } from "../api/session.js";
import { EVENT_TYPES, eventTable } from "../events/sentences.js";
import { namePicker } from "../model/name-picker.js";
import { emptyState, heading } from "../ui/blocks.js";
import { select } from "../ui/controls.js";
import { listing } from "../ui/listing.js";

export async function eventsPage({ signal }) {
  const types = EVENT_TYPES.filter(
    ([type]) => may("admin") || !type.startsWith("key."),
  );
  const filters = [
    ["type", "Type", select([[undefined, "All types"], ...types])],
    ["model", "Model", namePicker()],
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
