// A button for each format in which a dataset can be downloaded.

import { download, path } from "../api/client.js";
import { button } from "../ui/controls.js";

const FORMATS = { csv: "CSV", parquet: "Parquet" };

/** `first` is the selector of the first button. */
export const downloadButtons = ({ id, name }, action, first = "button") =>
  Object.entries(FORMATS).map(([format, title], i) =>
    button(i ? "button" : first, `Download ${title}`, () =>
      download(
        path`v1/datasets/${id}/download?format=${format}`,
        `${name}.${format}`,
        action,
      ),
    ),
  );
