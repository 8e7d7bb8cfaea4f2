// Grants and revokes trust. A change goes to the store, where every running gateway finds it at its next request.
import type { LedgerRecord } from "../core/ledger.js";
import type { Grant, TrustChange } from "../core/trust.js";
import type { Engine } from "./engine.js";
import { ledgerOf } from "./ledger-admin.js";
import { VALUES_LOG } from "./memory.js";

export async function grantsOf(engine: Engine, caller: string): Promise<TrustChange[]> {
  return (await ledgerOf(engine, caller)).trust.grants();
}

export async function changeTrust(
  engine: Engine,
  caller: string,
  grants: readonly Grant[],
  isGranted: boolean,
): Promise<void> {
  const { trust } = await ledgerOf(engine, caller);
  const record: LedgerRecord = { trust: grants.map((grant) => trust.change(grant, isGranted, Date.now())) };
  await engine.store.append(caller, [{ ...VALUES_LOG, record: JSON.stringify(record) }]);
}
