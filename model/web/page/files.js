// Files to and from the user's disk.

import { byId } from "./dom.js";
import { ask, Problem } from "./server.js";

/**
 * @param {string} link
 * @param {string} kind
 */
export async function download(link, kind) {
  /** @type {{ name: string, text: string }} */
  const { name, text } = await ask("download", { link, value: kind });
  const anchor = document.createElement("a");
  anchor.href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  anchor.download = name;
  anchor.click();
  URL.revokeObjectURL(anchor.href);
}

/**
 * @param {File} file A trace or a spec.
 * @returns {Promise<string>}
 */
export async function linkTo(file) {
  try {
    return (await ask("open", file)).link;
  } catch (error) {
    throw error instanceof Problem ? new Problem(`${file.name}: ${error.message}`, error.help) : error;
  }
}

/** @param {(file: File) => void} open Called with a file that is chosen, or dropped on the page. */
export function onFile(open) {
  const input = /** @type {HTMLInputElement} */ (byId("file"));
  byId("open").addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    if (input.files?.length) open(input.files[0]);
    // Or choosing the same file again would do nothing.
    input.value = "";
  });
  document.addEventListener("dragover", (event) => event.preventDefault());
  document.addEventListener("drop", (event) => {
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    open(event.dataTransfer.files[0]);
  });
}
