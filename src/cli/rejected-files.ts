import Papa from 'papaparse';
import type { RejectedEdit } from '../admin/rejected-rows/mend-rejected.js';
import { DEFAULT_SETTINGS } from '../definition/settings.js';
import type { Field, SourceDefinition } from '../definition/source-definition.js';
import { UsageError } from '../errors/usage-error.js';
import { NEEDS_GUARD, REJECTED_ID, REJECTED_REASON } from '../source/csv/export-format.js';
import { formatOfPath } from '../source/formats.js';
import { readFile } from '../source/read-file.js';
import { FAULT, type SourceRow } from '../source/source-row.js';
import type { ExportPage } from '../store/rejections/selection.js';
import { parseJson, stringifyJson } from '../values/json/json.js';
import { toText } from '../values/text.js';
import { isObject, type ValueObject } from '../values/value.js';

/** Without it, Excel reads the file in the local code page. */
const BYTE_ORDER_MARK = '\ufeff';
const OWN_COLUMNS = [REJECTED_ID, REJECTED_REASON];

/** A row that has been mended is exported as `12v2`: its id, and its version. */
const VERSION_MARK = 'v';

export type ExportFormat = 'csv' | 'jsonl';

/** The text of an export, piece by piece. */
export async function* exportText(pages: AsyncIterable<ExportPage>, format: ExportFormat): AsyncIterable<string> {
  let header: string[] = [];

  for await (const { columns, rows } of pages) {
    const objects: ValueObject[] = rows.map(({ id, version, reason, data }) => {
      const name = version === 1 ? id : `${id}${VERSION_MARK}${version}`;
      return { ...(parseJson(data) as ValueObject), [REJECTED_ID]: name, [REJECTED_REASON]: reason };
    });

    if (format === 'jsonl') {
      yield objects.map((object) => `${stringifyJson(object)}\n`).join('');
      continue;
    }
    if (columns) {
      header = [...OWN_COLUMNS, ...columns.filter((column) => !OWN_COLUMNS.includes(column))];
      yield BYTE_ORDER_MARK + csvLines([header]);
    }
    yield csvLines(
      objects.map((row) => header.map((key) => (Object.hasOwn(row, key) ? toText(row[key] ?? null) : ''))),
    );
  }
}

function csvLines(rows: string[][]): string {
  return `${Papa.unparse(rows, { escapeFormulae: NEEDS_GUARD })}\r\n`;
}

const ID_FIELD: Field = {
  name: REJECTED_ID,
  shape: { kind: 'scalar', type: 'text', format: undefined },
  required: true,
  default: undefined,
  from: undefined,
  sensitive: false,
};

const EXPORT_SOURCE: SourceDefinition = {
  fields: [ID_FIELD],
  format: 'csv',
  encoding: undefined,
  root: undefined,
  rows: undefined,
  empty: 'ignore',
  csv: {},
  timezone: 'UTC',
  limits: DEFAULT_SETTINGS.limits,
};

/** The edits that make rejected rows what a mended export says, in pages that name no row twice. */
export async function* editPagesIn(path: string): AsyncIterable<RejectedEdit[]> {
  const isCsv = (formatOfPath(path) ?? 'csv') === 'csv';

  for await (const rows of readFile(EXPORT_SOURCE, path)) {
    const page = new Map<string, RejectedEdit>();

    for (const edit of rows.map((row) => editOf(row, isCsv))) {
      if (page.has(edit.id)) {
        yield [...page.values()];
        page.clear();
      }
      page.set(edit.id, edit);
    }
    yield [...page.values()];
  }
}

function editOf({ data, number, line }: SourceRow, isCsv: boolean): RejectedEdit {
  const { [REJECTED_ID]: id, [REJECTED_REASON]: reason, ...row } = isObject(data) ? data : ({} as ValueObject);
  const place = line === undefined ? `Row ${number}` : `Line ${line}`;

  // An export's own ragged line is told from a row that was rejected as ragged by the fault that its reason quotes.
  const fault = toText(row[FAULT] ?? null);
  if (fault && !toText(reason ?? null).includes(fault)) throw new UsageError(`${place} cannot be used: ${fault}`);
  if (!id) throw new UsageError(`${place} has no "${REJECTED_ID}". Mend a file that "rowgate rejected export" wrote.`);

  const [rowId = '', version = '1'] = toText(id).split(VERSION_MARK);
  const seen = { id: rowId, version: Number(version) };
  if (!isCsv) return { ...seen, data: stringifyJson(row) };

  return { ...seen, set: Object.fromEntries(Object.entries(row).map(([key, cell]) => [key, toText(cell)])) };
}
