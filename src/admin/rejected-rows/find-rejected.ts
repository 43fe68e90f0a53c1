import type { Config } from '../../definition/config.js';
import { maskData, maskText } from '../../source/mask.js';
import { typeRow } from '../../source/type-row.js';
import type { RejectedList, RejectedListing, RejectedRow } from '../../store/rejections/selection.js';
import { selectRejected } from '../../store/rejections/selection.js';
import { parseJson, stringifyJson } from '../../values/json/json.js';
import type { Installation } from '../installation.js';
import { numberSecrets, sourcesOf } from '../messages/masking.js';

/** Oldest first. */
export async function listRejected(
  installation: Installation,
  request: RejectedListing,
  mask = masked,
): Promise<RejectedList> {
  const config = await installation.config();
  const list = await selectRejected(installation, request);
  return { ...list, rows: list.rows.map((row) => mask(config, row)) };
}

function masked(config: Config, row: RejectedRow): RejectedRow {
  const sources = sourcesOf(config, row.type);
  const own = config.types.some(({ name }) => name === row.type) ? sources[0] : undefined;
  const data = parseJson(row.data);

  // A type masks its reasons as it writes them.
  if (own) return { ...row, data: stringifyJson(numberSecrets(own, data).masked) };

  return {
    ...row,
    data: stringifyJson(sources.reduce((value, source) => maskData(source, value), data)),
    reason: sources.reduce((text, source) => maskText(source, typeRow(source, data, 1), text), row.reason),
  };
}
