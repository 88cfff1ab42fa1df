// Sending a recording, which the server turns into a session.

import { Problem, postFile } from "./api.js";
import { byId, element, fill, setText } from "./dom.js";
import { bytes, capitalized, counted } from "./format.js";

/** With no `share`, the bar only shows that work goes on. */
function showProgress(text, share) {
  setText(byId("upload-step"), text);
  if (share === undefined) byId("upload-bar").removeAttribute("value");
  else byId("upload-bar").value = share;
}

function showReport({ session, sent, count, notes }) {
  if (session) showProgress(`Mapping: frame ${sent} of ${count}`, sent / count);
  else showProgress("Reading it…");
  byId("upload-open").hidden = !session;
  byId("upload-open").href = `?${new URLSearchParams({ session })}`;
  fill(byId("upload-notes"), notes, () => notes.map((note) => element("li", {}, capitalized(note))));
}

/** What the server would refuse, told before the file has been sent in vain. */
function faultOf({ name, size }, { suffixes, size_bytes }) {
  if (!suffixes.some((suffix) => name.toLowerCase().endsWith(suffix)))
    return `That is no kind of recording. Zip its folder, or choose one of ${suffixes.join(", ")}.`;
  return size > size_bytes && `It has ${bytes(size)}, and an upload may have ${bytes(size_bytes)}. Stream it.`;
}

/** Gives the last report, with an `error` unless it is done. */
async function send(file, signal) {
  let last = { session: null, sent: 0, notes: [] };
  showReport(last);
  try {
    await postFile("viewer/uploads", { name: file.name }, file, {
      signal,
      sent: (share) => showProgress(`Sending: ${Math.floor(100 * share)}% of ${bytes(file.size)}`, share),
      heard: (report) => showReport((last = report)),
    });
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    return { ...last, error: error.message };
  }
  const cutShort = signal.aborted ? "Cancelled." : "The server stopped.";
  return last.done ? last : { ...last, error: last.error ?? cutShort };
}

function showEnd(report) {
  const { session = null, sent, notes = [], error } = report;
  showReport({ ...report, session, notes });
  showProgress(error ? "" : `Done: ${counted(sent, "frame")}.`, 1);
  const kept = session ? " The frames that were sent are in its session." : "";
  byId("upload-fault").textContent = error ? `${error.replace(/\.?$/, ".")}${kept}` : "";
}

export function startUpload(limits) {
  const [zone, input] = [byId("drop"), byId("recording")];
  const { size_bytes, unpacked_bytes, files, time_s, suffixes } = limits;
  let running = null;

  function setRunning(controller) {
    running = controller;
    zone.hidden = Boolean(running);
    byId("upload-cancel").hidden = byId("upload-bar").hidden = !running;
    // Leaving the page would end the upload, so its session opens beside it.
    byId("upload-open").target = running ? "_blank" : "";
    byId("upload-open").textContent = running ? "Watch it fill" : "Open the session";
  }

  async function take(file) {
    if (!file || running) return;
    byId("adding").open = true;
    byId("upload").hidden = false;
    byId("upload-name").textContent = file.name;
    byId("upload-fault").textContent = "";
    const error = faultOf(file, limits);
    setRunning(new AbortController());
    showEnd(error ? { error } : await send(file, running.signal));
    setRunning(null);
    input.value = "";
  }

  zone.hidden = false;
  input.accept = suffixes.join();
  byId("upload-limits").textContent =
    `Up to ${bytes(size_bytes)}, or ${bytes(unpacked_bytes)} and ${counted(files, "file")} once unpacked. ` +
    `One at a time, within ${counted(Math.ceil(time_s / 60), "minute")}.`;
  input.addEventListener("change", () => take(input.files[0]));
  byId("upload-cancel").addEventListener("click", () => running.abort());
  addEventListener("beforeunload", (event) => running && event.preventDefault());
  for (const name of ["dragover", "dragleave", "drop"]) {
    addEventListener(name, (event) => {
      event.preventDefault();
      zone.classList.toggle("over", name === "dragover");
      if (name === "drop") take(event.dataTransfer.files[0]);
    });
  }
}
