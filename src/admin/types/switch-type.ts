import { typeNamed, withWorkflowTypes } from '../../definition/config.js';
import { withDeliveryTypes } from '../../definition/delivery-types.js';
import { audit } from '../../store/audit.js';
import { setTypeState, type TypeState } from '../../store/message-types.js';
import { migrate } from '../../store/migrate.js';
import type { Installation } from '../installation.js';

export function enable(installation: Installation, { type }: { type: string }): Promise<TypeState> {
  return switchType(installation, { type, enabled: true, reason: null });
}

export function disable(
  installation: Installation,
  { type, reason = 'Disabled by an operator' }: { type: string; reason?: string | undefined },
): Promise<TypeState> {
  return switchType(installation, { type, enabled: false, reason });
}

async function switchType(installation: Installation, wanted: TypeState): Promise<TypeState> {
  const type = typeNamed(withDeliveryTypes(withWorkflowTypes(await installation.config())), wanted.type);
  const db = await installation.database();

  // A type can be disabled before the first worker has started.
  await migrate(db);
  await db.transaction(async (transaction) => {
    await setTypeState(transaction, { ...wanted, type: type.name });
    const action = wanted.enabled ? 'enable' : 'disable';
    await audit(installation, transaction, { action, type: type.name, detail: { reason: wanted.reason ?? undefined } });
  });
  return wanted;
}
