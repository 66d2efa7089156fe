// What `auto` or `tune` tried on the way to a model.

import { badge, card, facts } from "../ui/blocks.js";
import { duration, NOTHING, number, percent, score } from "../ui/format.js";
import { table } from "../ui/table.js";
import { higherIsBetter, metricTitle } from "./metrics.js";

const ENDINGS = {
  time: "It ended when its time ran out.",
  trials: "It tried all that it was asked to.",
  no_gain: "It ended when it stopped gaining.",
};

export function searchCard({ metric, leaderboard, trials, ended_by }) {
  const scores = {
    title: metricTitle(metric),
    style: "numeric",
    cell: (entry) => score(entry.score),
    sortBy: (entry) => entry.score,
    descending: higherIsBetter(metric),
  };
  const time = {
    title: "Fit time",
    style: "numeric",
    cell: (entry) => duration(entry.fit_seconds),
    sortBy: (entry) => entry.fit_seconds,
  };
  const [title, columns, entries] =
    trials.length > 0
      ? ["Trials", TRIAL, trials]
      : ["Leaderboard", ENTRANT, leaderboard];
  const about = `${ENDINGS[ended_by]} These scores guided the search, so they flatter its winners.`;
  const element = card(title, about, table(title, [...columns, scores, time], entries));
  element.classList.add("whole");
  return element;
}

const ENTRANT = [
  { title: "Candidate", cell: ({ name }) => name, sortBy: ({ name }) => name },
  {
    title: "Weight",
    style: "numeric",
    cell: ({ weight }) => (weight ? percent(weight) : NOTHING),
    sortBy: ({ weight }) => weight,
    descending: true,
  },
];

const TRIAL = [
  { title: "Trial", cell: (trial) => trial.number, sortBy: (trial) => trial.number },
  {
    title: "Parameters",
    style: "roomy",
    cell: ({ parameters }) =>
      facts(
        ...Object.entries(parameters).map(
          ([name, value]) => `${name}\u00a0${number(value)}`,
        ),
      ),
  },
  {
    title: "State",
    cell: ({ state }) => badge(state.replaceAll("_", " ")),
    sortBy: ({ state }) => state,
  },
];
