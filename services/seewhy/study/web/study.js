// The timeline. The server alone knows the schedule, and names one trial at a time.

import { call, required } from "./api.js";
import { element, next } from "./elements.js";
import { PictureTrial } from "./picture-trial.js";

const display = document.getElementById("display");
const words = await (await required("GET", "words")).json();
document.title = words.title;
document.getElementById("offline").textContent = words.offline;

const resumed = sessionStorage.token && (await call("GET", "trial"));
let shown = await (resumed?.ok ? resumed : await enrol()).json();
let explained = false;

const instructions = {
  type: jsPsychHtmlButtonResponse,
  stimulus: () => shown.instructions.map((text) => element("p", {}, text).outerHTML).join(""),
  choices: [words.continue],
  button_layout: "flex",
  button_html: (label) => element("button", { className: "continue" }, label).outerHTML,
  on_finish() {
    explained = true;
    document.documentElement.requestFullscreen?.().catch(() => {});
  },
};
const picture = {
  type: PictureTrial,
  shown: () => shown,
  words,
  async on_finish({ clicks, changed, switches, onset, offset, place }) {
    const answer = { clicks, changed, switches, onset, offset, place };
    shown = await (await required("PUT", `trials/${shown.number}`, answer)).json();
    explained = shown.position !== 1;
  },
};

if (!shown.finished) {
  const opening = { timeline: [instructions], conditional_function: () => !explained };
  const loop = { timeline: [opening, picture], loop_function: () => !shown.finished };
  display.replaceChildren();
  await initJsPsych({ display_element: display, use_webaudio: false }).run([loop]);
}
delete sessionStorage.token;
show(element("p", { className: "thanks" }, words.thanks));

async function enrol() {
  const id = element("input", { id: "participant", required: true, autocomplete: "off" });
  const [button, fault] = [element("button", {}, words.begin), element("p", { role: "alert" })];
  const label = element("p", {}, element("label", { htmlFor: id.id }, words.ask_id));
  const form = element("form", { onsubmit: () => false }, label, id, " ", button, fault);
  show(form);
  id.focus();
  for (;;) {
    await next(form, "submit");
    const response = await call("POST", "sessions", { participant: id.value });
    if (response.ok) {
      sessionStorage.token = (await response.json()).token;
      return required("GET", "trial");
    }
    fault.textContent = response.status === 409 ? words.id_taken : words.id_unusable;
  }
}

function show(content) {
  const inner = element("div", { className: "jspsych-content" }, content);
  display.replaceChildren(element("div", { className: "jspsych-content-wrapper" }, inner));
}
