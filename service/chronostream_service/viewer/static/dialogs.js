// Dialogs whose form sends a request. They stay open while it runs, and show its refusal.

import { Problem } from "./api.js";
import { plainWords } from "./format.js";

/** Gives the function that opens it. It closes once `submit` has succeeded, unless it `stays`. */
export function startDialog(dialog, submit, { stays = false } = {}) {
  const [form, fields, fault] = ["form", "fieldset", ".fault"].map((part) => dialog.querySelector(part));
  dialog.querySelector(".cancel").addEventListener("click", () => dialog.close());
  dialog.addEventListener("cancel", (event) => fields.disabled && event.preventDefault());
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const values = Object.fromEntries(new FormData(form));
    fault.textContent = "";
    fields.disabled = true;
    try {
      await submit(values);
      if (!stays) dialog.close();
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      fault.textContent = plainWords(error.message);
    } finally {
      fields.disabled = false;
    }
  });
  return () => {
    form.reset();
    fault.textContent = "";
    dialog.showModal();
  };
}
