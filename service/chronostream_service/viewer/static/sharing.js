// A link to what is shown. It holds a ticket that only reads, and never the key.

import { addressOf } from "./address.js";
import { Problem, post, remove } from "./api.js";
import { startDialog } from "./dialogs.js";
import { byId } from "./dom.js";
import { date } from "./format.js";

const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/;

export function startSharing(memory, caller) {
  if (caller.session) return;
  const link = byId("share-link");
  let ticketId;

  async function makeLink({ ttl_s }) {
    const asked = { scopes: ["read"], ttl_s: Number(ttl_s) };
    const { id, ticket, expires_at } = await post(`${memory.path}/tickets`, asked);
    const address = addressOf(memory);
    address.searchParams.set("ticket", ticket);
    [link.value, ticketId] = [address, id];
    const reach = LOOPBACK.test(location.hostname) ? ", and on this machine alone" : "";
    byId("share-until").textContent = `It works until ${date(expires_at)}${reach}.`;
    byId("share-copy").textContent = "Copy";
    byId("share-made").hidden = false;
  }

  const open = startDialog(byId("share-dialog"), makeLink, { stays: true });
  byId("share").hidden = false;
  byId("share").addEventListener("click", () => {
    byId("share-made").hidden = true;
    open();
  });
  byId("share-revoke").addEventListener("click", async () => {
    try {
      await remove(`${memory.path}/tickets/${ticketId}`);
      byId("share-made").hidden = true;
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      byId("share-until").textContent = `It still works. ${error.message}`;
    }
  });
  link.addEventListener("focus", () => link.select());
  byId("share-copy").hidden = !navigator.clipboard; // Plain HTTP has none.
  byId("share-copy").addEventListener("click", async ({ target }) => {
    link.select();
    await navigator.clipboard.writeText(link.value);
    target.textContent = "Copied";
  });
}
