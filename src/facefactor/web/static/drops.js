// Identify a photo that is dropped, pasted or chosen, or say why it cannot be.

import { inTurn, moveTo, redraw } from "./server.js";
import { say } from "./talk.js";

const MAX_MB = 100; // The server breaks off a larger upload, which would look as if it had died.

function identify([file, ...others]) {
  if (file.size > MAX_MB * 2 ** 20) return say(`${file.name} is too large. A photo may have up to ${MAX_MB} MB.`);
  // The bytes are taken at once, since the file may be moved before a face of it is enrolled.
  const reading = file.arrayBuffer().catch(() => null);
  inTurn(async () => {
    const bytes = await reading;
    if (!bytes) return say(`${file.name} cannot be read. It may be a folder, or have been moved.`);
    await redraw(new File([bytes], file.name));
    moveTo("identify");
    if (others.length) say(`Only ${file.name} was looked at. Drop one photo at a time, or scan their folder.`);
  });
}

addEventListener("change", ({ target }) => {
  if (target.id !== "upload" || !target.files.length) return;
  identify(target.files);
  target.value = ""; // Or else choosing the same file again would do nothing.
});

addEventListener("paste", ({ clipboardData }) => clipboardData.files.length && identify(clipboardData.files));

addEventListener("dragover", (event) => event.preventDefault());

addEventListener("drop", (event) => {
  const { files, items } = event.dataTransfer;
  if (!files.length && event.target.matches?.("input")) return;
  event.preventDefault();
  if (!files.length) say("That is a link or text, not a photo. Save the picture, and drop its file.");
  else if (items[0].webkitGetAsEntry()?.isDirectory) say("That is a folder. Drop one photo, or use Scan for a folder.");
  else identify(files);
});
