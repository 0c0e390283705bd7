// Sends a file to the kernel in small pieces, since Jupyter and Colab drop a large message.

import { button, caption, refusal, row } from "./controls.js";
import { h } from "./dom.js";
import { explorable } from "./explorable.js";
import { percent } from "./numbers.js";

/** @typedef {{ status: string, inUse: boolean, limit: number, tooLarge: string }} Data */

const PIECE = 400_000; // bytes

/**
 * @param {Blob} blob
 * @returns {Promise<string>}
 */
function base64(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",").pop() ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

export default explorable(
  (/** @type {Data} */ _) => ({ sending: "", refused: "" }),
  ({ data, state, set, ask }) => {
    /**
     * @param {File} file
     * @param {number} offset
     */
    async function send(file, offset) {
      set({ sending: `Sending ${file.name}: ${percent(offset / file.size)}`, refused: "" });
      try {
        const piece = await base64(file.slice(offset, offset + PIECE));
        ask({ name: file.name, size: file.size, offset, piece }, () => {
          if (offset + PIECE < file.size) send(file, offset + PIECE);
          else set({ sending: "" });
        });
      } catch (error) {
        set({ sending: "", refused: `${file.name} could not be read: ${error}` });
      }
    }

    /** @param {{ target: HTMLInputElement }} event */
    function onchange({ target }) {
      const file = target.files?.[0];
      if (!file) return;
      if (file.size === 0) set({ refused: `${file.name} is empty.` });
      else if (file.size > data.limit) set({ refused: `${file.name} ${data.tooLarge}` });
      else send(file, 0);
      target.value = ""; // so that the same file can be chosen again
    }

    const input = h("input", { type: "file", onchange });
    return [
      row(
        h("label", { class: "gt-file" }, "Upload a table", input),
        data.inUse && button("Stop using it", () => ask({}, () => set({ sending: "" }))),
      ),
      caption(h("span", { role: "status" }, state.sending || data.status)),
      refusal(state.refused),
    ];
  },
  { plain: true },
);
