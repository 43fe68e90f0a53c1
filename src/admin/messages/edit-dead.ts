import { typeNamed, withWorkflowTypes } from '../../definition/config.js';
import { withDeliveryTypes } from '../../definition/delivery-types.js';
import type { MessageType } from '../../definition/message-type.js';
import { Conflict, NotFound, UsageError } from '../../errors/usage-error.js';
import { deadRecord } from '../../origins/messages/admission.js';
import { prepareJob, rowsToRun, whyRefused } from '../../origins/messages/job.js';
import { clashWithCommitted } from '../../origins/rejected/committed-work.js';
import { checkAgainstLoaded } from '../../origins/rejected/rejected-input.js';
import { DECODED } from '../../source/decoder.js';
import { asUtf8 } from '../../source/formats.js';
import { MASK } from '../../source/hide-secrets.js';
import { hasSensitiveFields } from '../../source/mask.js';
import { audit } from '../../store/audit.js';
import { choose } from '../../store/dead-letters/change-dead.js';
import { discardIn } from '../../store/dead-letters/discard-dead.js';
import { replayIn } from '../../store/dead-letters/replays.js';
import { messageFrom } from '../../store/messages/envelope.js';
import { type KeptBody, Records } from '../../store/messages/records.js';
import { editBody } from '../../store/messages/states.js';
import { Rejections } from '../../store/rejections/rejections.js';
import { stringifyJson } from '../../values/json/json.js';
import type { Installation } from '../installation.js';
import { numberSecrets, readBody, restoreSecrets } from './masking.js';

export interface DeadEdit {
  readonly type: string;
  readonly key: string;
  /** As `showMessage` gave it. */
  readonly version: number;
  readonly body: string;
}

/** Gives a dead letter another body and replays it. Its key changes if the edit changes its id. */
export async function editDead(installation: Installation, edit: DeadEdit): Promise<{ key: string }> {
  const type = typeNamed(withDeliveryTypes(withWorkflowTypes(await installation.config())), edit.type);
  const db = await installation.database();
  const records = new Records(db.schema, type.name);

  return db.transaction(async (transaction) => {
    const [record] = await records.lock(transaction, [edit.key]);
    if (!record) throw new NotFound(`No such dead letter of the type ${type.name} is on record.`);
    if (record.status !== 'dead' || record.version !== edit.version) {
      throw new Conflict(`This message has changed since it was shown, and is now ${record.status}. Look at it again.`);
    }

    const stored = (await records.bodies(transaction, [edit.key])).get(edit.key) as KeptBody;
    const kept = { ...stored, body: stored.body ?? Buffer.alloc(0) };
    const edited = editedBody(type, kept, edit.body);
    const before = prepareJob(type, messageFrom(kept.envelope, kept.body));
    const after = prepareJob(type, messageFrom(edited.envelope, edited.body));
    const refusal = whyRefused(after);
    if (refusal !== undefined) throw new UsageError(refusal);

    const hasCommitted = record.reached > 0 || record.journal !== null;
    if (hasCommitted && whyRefused(before) !== undefined) {
      throw new Conflict('Some of this message has been applied, and the type can no longer read which part.');
    }
    const clash = clashWithCommitted(type, record, before, after);
    if (clash) throw new Conflict(clash);

    const unfinished = rowsToRun(type, after, record);
    const inputs = typeof unfinished === 'string' ? [] : unfinished;
    const [checked = []] = await checkAgainstLoaded(transaction, type, [[edit.key, inputs]]);
    const repeated = checked.find(({ violations }) => violations);
    if (repeated) throw new Conflict(`Row ${repeated.source.number}: ${repeated.violations?.[0]?.message}.`);

    if (await new Rejections(transaction, type.name).hasMended(edit.key)) {
      throw new Conflict(
        'A row of this message has been mended, and an edit would undo that. Recycle or discard the row.',
      );
    }

    const only = (key: string) => choose(installation, { type: type.name, key }, transaction);
    let { key } = edit;
    if (after.idFrom === 'formula' && after.key !== before.key) {
      // Under the old id, nothing would stop the message that owns the new one from being applied as well.
      if (hasCommitted) throw new Conflict('Some of this message has been applied, so its id cannot change.');
      const [taken] = await records.lock(transaction, [after.key]);
      if (taken) throw new Conflict(`The edit gives it the id of another message, which is ${taken.status}.`);

      key = after.key;
      await records.write(transaction, [deadRecord(after, record.reason ?? '')], 'keep');
      await discardIn(installation, transaction, await only(edit.key));
    } else {
      await editBody(transaction, { type: type.name, key, ...edited }, after.tracked);
    }

    const detail = { key: edit.key, newKey: key === edit.key ? undefined : key };
    await audit(installation, transaction, { action: 'edit', type: type.name, affected: 1, detail });
    const { count } = await replayIn(installation, transaction, await only(key));
    if (count === 0) throw new Conflict('The edit gives it the id of another message, which has just arrived.');
    return { key };
  });
}

function editedBody({ source }: MessageType, kept: KeptBody<Buffer>, text: string): KeptBody<Buffer> {
  // The edit is plain UTF-8, whatever the original was, and whatever its XML declaration still says.
  const { contentEncoding: _, ...others } = kept.envelope ?? {};
  const original = readBody(source, kept.body, kept.envelope);
  const wasShownDecoded = source.decoder && original;
  const envelope = { ...others, contentType: wasShownDecoded ? DECODED : asUtf8(others.contentType) };

  const body = Buffer.from(text);
  const edited = hasSensitiveFields(source) && text.includes(MASK) && readBody(source, body, envelope);
  if (!edited) return { body, envelope };

  const secrets = original?.isJson ? numberSecrets(source, original.value).secrets : [];
  const restored = restoreSecrets(source, edited.value, secrets);
  return { body: edited.isJson ? Buffer.from(stringifyJson(restored)) : body, envelope };
}
