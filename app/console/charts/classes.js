// Charts with a line for each class. Of many classes, the user picks which to draw.

import { field } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { among, picker } from "../ui/picker.js";
import { SERIES } from "./plot.js";

/**
 * `draw(places)` gives the cards for those places in `labels`. `first` has every place,
 * the most telling first, and `why` says what puts them so. `total` counts the model's
 * classes, which may be more than have a line.
 */
export function byClass(labels, draw, { first, why, total = labels.length }) {
  if (total <= SERIES) return draw([...labels.keys()]);
  const choice = (place) => [place, String(labels[place])];
  const classes = picker(among([...labels.keys()].map(choice)), {
    multiple: true,
    initial: first.slice(0, SERIES).map(choice),
    placeholder: "Add a class",
  });
  const [charts, status] = [h("div.charts"), h("span")];
  const lacking =
    labels.length < total &&
    ` Only ${labels.length} can be drawn: the report leaves out the rarest.`;
  classes.onchange = () => {
    fill(status, `Showing ${classes.chosen.length} of ${total} classes.`);
    fill(charts, classes.chosen.length > 0 && draw(classes.chosen));
  };
  classes.onchange();
  const hint = [status, ` The list starts with those ${why}.`, lacking];
  return h("div.stack.whole", h("div.card", field("Classes", classes, hint)), charts);
}
