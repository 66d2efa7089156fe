// Uploads a file, with its progress and the options for reading it.

import { call, fileForm } from "../api/client.js";
import { failure } from "../ui/blocks.js";
import { field, whileBusy } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { dropZone } from "../ui/drop-zone.js";
import { bytes } from "../ui/format.js";
import { datasetLink, go } from "../ui/links.js";
import { readingOptions } from "./reading-options.js";

export function uploader(signal) {
  const options = readingOptions();
  const name = h("input", { placeholder: "After the file" });
  options.element.append(h("div.fields.roomy", field("Dataset's name", name)));
  const status = h("div.slot.stack");
  const zone = dropZone(take);

  function take(file) {
    const refused = (error) => {
      const again = h("button", { onclick: () => take(file) }, "Try again");
      fill(status, failure(error), h("div.row", again));
      options.element.open ||= error.status === 422;
    };
    async function send() {
      const fields = { name: name.value.trim(), options: options.read() };
      const dataset = await upload(file, fields, status);
      if (!signal.aborted) go(datasetLink(dataset.id));
    }
    whileBusy(zone, send, refused, `${file.name} was not added`);
  }
  return h("div.stack.grows", zone, status, options.element);
}

/** Gives the new dataset, and shows its progress in `status`. No page's end stops it. */
export function upload(file, fields, status) {
  const body = fileForm(file, fields);
  const text = h(
    "p",
    { role: "status" },
    `Sending ${file.name} (${bytes(file.size)})…`,
  );
  const bar = h("progress", { "aria-label": "Upload", value: 0 });
  fill(status, text, bar);
  const onProgress = (share) => {
    bar.value = share;
    if (share < 1) return;
    bar.removeAttribute("value");
    text.textContent = `Reading ${file.name}…`;
  };
  return call("POST", "v1/datasets", { body, onProgress, action: "Uploaded a file" });
}
