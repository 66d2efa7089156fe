// The place to drop or choose one file.

import { showFailure } from "./dialog.js";
import { h, icon } from "./dom.js";

const FORMATS = "CSV, TSV or text, Excel, ODS, Parquet, Arrow or JSON; zipped or not";

export function dropZone(take) {
  function receive([file, ...others]) {
    if (others.length > 0) showFailure({ message: "Drop one file at a time." });
    else if (file) take(file);
  }
  const onchange = () => {
    receive(input.files);
    input.value = ""; // So that the same file can be chosen again.
  };
  const input = h("input.visually-hidden", { type: "file", onchange });
  const zone = h(
    "label.drop",
    {
      ondragover: () => zone.classList.add("over"),
      ondragleave: () => zone.classList.remove("over"),
      ondrop: (event) => {
        zone.classList.remove("over");
        receive(event.dataTransfer.files);
      },
    },
    input,
    icon("upload"),
    h("strong", "Drop a file here, or ", h("u", "choose one")),
    h("small.muted", FORMATS),
  );
  return zone;
}
