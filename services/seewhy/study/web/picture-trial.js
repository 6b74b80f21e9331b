// A jsPsych plugin for all four tasks: a cross, then a picture to click on or to switch.

import { required } from "./api.js";
import { element, next } from "./elements.js";

const { ParameterType } = jsPsychModule;
// The second half of a double click must not mark the picture that the first half uncovered.
const isRepeat = (event) => event.detail > 1;

export class PictureTrial {
  static info = {
    name: "seewhy-picture",
    version: "1.0.0",
    parameters: { shown: { type: ParameterType.OBJECT }, words: { type: ParameterType.OBJECT } },
    data: {
      clicks: { type: ParameterType.COMPLEX, array: true },
      changed: { type: ParameterType.BOOL },
      switches: { type: ParameterType.INT, array: true },
      onset: { type: ParameterType.INT },
      offset: { type: ParameterType.INT },
      place: { type: ParameterType.FLOAT, array: true },
    },
  };

  async trial(display, { shown, words }) {
    const pictures = await Promise.all(shown.views.map((_, view) => load(shown.number, view)));
    const cross = element("button", { className: "cross", ariaLabel: words.cross });
    const stage = element("div", { className: "stage" }, cross);
    stage.style.setProperty("--width", shown.width);
    stage.style.setProperty("--height", shown.height);
    const header = element("header", {}, shown.position === 1 ? words.cross : "");
    const footer = element("footer");
    display.replaceChildren(element("div", { className: "trial" }, header, stage, footer));
    const start = await next(cross, "click");

    await new Promise(requestAnimationFrame);
    const [onset, began] = [Date.now(), performance.now()];
    const elapsed = () => Math.round(performance.now() - began);
    const progress = element("small", {}, `${shown.position} / ${shown.length}`);
    header.replaceChildren(shown.prompt, progress);
    stage.replaceChildren(pictures[0]);
    const marks = shown.clickable ? marking(stage, shown) : new Map();
    const labels = shown.answers.length ? shown.answers : [words.next];
    const endings = labels.map((label) => element("button", { className: "end" }, label));
    const [switches, listening] = [[], new AbortController()];
    if (pictures.length > 1) {
      // Nobody can answer before they have seen both pictures.
      for (const button of endings) button.disabled = shown.answers.length > 0;
      const button = element("button", { className: "switch" }, shown.views[1]);
      const change = () => {
        const view = switches.push(elapsed()) % 2;
        stage.replaceChildren(pictures[view]);
        button.textContent = shown.views[1 - view];
        button.blur();
        for (const ending of endings) ending.disabled = false;
      };
      const onKey = (event) => {
        if (event.code !== "Space") return;
        event.preventDefault();
        if (!event.repeat) change();
      };
      button.addEventListener("click", change);
      addEventListener("keydown", onKey, { signal: listening.signal });
      footer.append(button);
    }
    footer.append(...endings);

    const { target } = await Promise.race(endings.map((button) => next(button, "click")));
    listening.abort();
    const result = {
      clicks: [...marks.values()],
      changed: shown.answers.length ? target === endings[1] : null,
      switches,
      onset,
      offset: onset + elapsed(),
      place: placeOnScreen(stage, start),
    };
    display.replaceChildren();
    for (const picture of pictures) URL.revokeObjectURL(picture.src);
    return result;
  }
}

async function load(number, view) {
  const { content } = await required("GET", `trials/${number}/pictures/${view}`);
  const picture = element("img", { src: URL.createObjectURL(content), alt: "", draggable: false });
  await picture.decode();
  return picture;
}

// Returns each mark's place in the stimulus's own pixels, whatever size it is shown at.
function marking(stage, { width, height }) {
  const marks = new Map();
  stage.classList.add("clickable");
  stage.addEventListener("click", (event) => {
    if (isRepeat(event)) return;
    if (marks.delete(event.target)) return event.target.remove();
    const box = stage.getBoundingClientRect();
    const x = (event.clientX - box.left) / box.width;
    const y = (event.clientY - box.top) / box.height;
    const mark = element("span", { className: "mark" });
    Object.assign(mark.style, { left: `${100 * x}%`, top: `${100 * y}%` });
    marks.set(mark, [tenths(x * width), tenths(y * height)]);
    stage.append(mark);
  });
  return marks;
}

// In the screen's physical pixels, as eye trackers count. A click tells where the window lies.
function placeOnScreen(stage, click) {
  const box = stage.getBoundingClientRect();
  const windowed = !document.fullscreenElement;
  const left = box.left + (windowed ? click.screenX - click.clientX : 0);
  const top = box.top + (windowed ? click.screenY - click.clientY : 0);
  return [left, top, box.width, box.height].map((side) => tenths(side * devicePixelRatio));
}

const tenths = (value) => Math.round(value * 10) / 10;
