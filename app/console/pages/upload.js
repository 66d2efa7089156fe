// The place to drop a file, with its progress and the options for reading it.

import { call } from "../api/client.js";
import { failure } from "../ui/blocks.js";
import { whileBusy } from "../ui/controls.js";
import { fill, h, icon } from "../ui/dom.js";
import { bytes } from "../ui/format.js";
import { datasetLink, go } from "../ui/links.js";
import { readingOptions } from "./reading-options.js";

export function uploader(signal) {
  const options = readingOptions();
  const status = h("div.slot.stack");
  const onchange = () => {
    take([...input.files]);
    input.value = ""; // So that the same file can be chosen again.
  };
  const input = h("input.visually-hidden", { type: "file", onchange });
  const zone = dropZone(input, take);

  function take(files) {
    if (files.length === 0) return;
    const refused = (error) => {
      const again = h("button", { onclick: () => take(files) }, "Try again");
      fill(status, failure(error), files.length === 1 && h("div.row", again));
      options.element.open ||= error.status === 422;
    };
    whileBusy(zone, () => upload(files, options.read(), status, signal), refused);
  }
  return h("div.stack.grows", zone, status, options.element);
}

function dropZone(input, take) {
  const zone = h(
    "label.drop",
    {
      ondragover: () => zone.classList.add("over"),
      ondragleave: () => zone.classList.remove("over"),
      ondrop: (event) => {
        zone.classList.remove("over");
        take([...event.dataTransfer.files]);
      },
    },
    input,
    icon("upload"),
    h("strong", "Drop a file here, or ", h("u", "choose one")),
    h(
      "small.muted",
      "CSV, TSV or text, Excel, ODS, Parquet, Arrow or JSON; zipped or not",
    ),
  );
  return zone;
}

async function upload([file, ...others], options, status, signal) {
  if (others.length > 0) throw new Error("A dataset is one file. Drop one at a time.");
  const body = new FormData();
  body.set("file", file);
  if (Object.keys(options).length > 0) body.set("options", JSON.stringify(options));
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
  // Leaving the page does not stop the upload.
  const dataset = await call("POST", "v1/datasets", {
    body,
    onProgress,
    action: "Uploaded a file",
  });
  if (!signal.aborted) go(datasetLink(dataset.id));
}
