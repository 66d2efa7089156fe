// Follows jobs to their end.

import { get, path } from "./client.js";

const RETRY_MS = 2000;

export const unfinished = (job) => ["queued", "running"].includes(job.status);

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** The job once it has ended. `onChange` gets each state, and any passing outage. */
export async function follow(job, signal, onChange) {
  while (unfinished(job)) {
    try {
      job = await get(path`v1/jobs/${job.id}?wait=0.5`, { signal });
      onChange(job, null);
    } catch (error) {
      // Jobs outlive a restart of the server, so keep asking.
      if (!(error.status === 0 || error.status >= 500)) throw error;
      onChange(job, error);
      await pause(RETRY_MS);
    }
  }
  return job;
}
