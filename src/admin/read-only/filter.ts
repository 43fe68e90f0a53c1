import { MASK } from '../../source/hide-secrets.js';
import type { AuditEntry, AuditItem } from '../../store/audit.js';
import type { RunSummary } from '../../store/workflows/find-runs.js';
import { parseJson, stringifyJson } from '../../values/json/json.js';
import { readRows } from '../messages/masking.js';
import type { BodyView } from '../messages/show-message.js';
import type { Seals } from './seals.js';
import { safeFields, type Visibility } from './visibility.js';

const WITHHELD = 'The text is withheld from the read-only token.';
const SQLSTATE = /^[0-9A-Z]{5}$/;
/** The parts of an audit entry's detail that no producer or operator has worded, besides numbers and booleans. */
const PLAIN_DETAILS = ['since', 'before', 'set', 'check', 'causeStep'];

/** Gives each kind of value as it is where that is known to be safe, and otherwise a stand-in. */
export class Filter {
  constructor(
    readonly visibility: Visibility,
    private readonly seals: Seals,
  ) {}

  text<Text extends string | null | undefined>(name: string, text: Text): Text | string {
    return !text || this.visibility.showsText(name) ? text : WITHHELD;
  }

  code(name: string, code: string | null): string | null {
    return this.visibility.showsText(name) || SQLSTATE.test(code ?? '') ? code : null;
  }

  failure<Reason extends string | null>(
    name: string,
    given: { step: string | null; code: string | null; reason: Reason },
  ) {
    const code = this.code(name, given.code);
    return { step: given.step, code, reason: this.text(name, given.reason) };
  }

  /** A producer may build an id from anything. */
  identity(name: string, { id, key }: { id: string; key: string }): { id: string; key: string } {
    if (this.visibility.isOpen(name)) return { id, key };

    const sealed = this.seals.seal(key);
    return { id: sealed.slice(0, 15), key: sealed };
  }

  /** It is a hash of the reason, against which a guess could be tried. */
  cause(name: string, cause: string): string {
    return this.visibility.showsText(name) ? cause : this.seals.seal(cause);
  }

  row(name: string, json: string): string {
    if (this.visibility.isOpen(name)) return stringifyJson(parseJson(json));

    const source = this.visibility.sourceOf(name);
    return stringifyJson(source ? safeFields(source, parseJson(json)) : MASK);
  }

  readonly body: BodyView = (name, bytes, envelope) => {
    const source = this.visibility.sourceOf(name);
    const rows = source && bytes && readRows(source, bytes, envelope);
    if (!rows) return { body: null, bodyEncoding: 'utf8', bodyForm: bytes ? 'hidden' : 'none' };
    return {
      body: stringifyJson(rows.map((row) => safeFields(source, row))),
      bodyEncoding: 'utf8',
      bodyForm: 'fields',
    };
  };

  run(run: RunSummary): RunSummary {
    return {
      ...pick(run, 'id', 'workflow', 'status', 'startedBy', 'parentId', 'from', 'createdAt', 'startedAt', 'endedAt'),
      reason: this.text(run.workflow, run.reason),
    };
  }

  entry(entry: AuditEntry): AuditEntry {
    const isSafe = ([name, value]: [string, unknown]) =>
      ['number', 'boolean'].includes(typeof value) ||
      PLAIN_DETAILS.includes(name) ||
      this.visibility.showsText(entry.type);

    return {
      ...pick(entry, 'id', 'at', 'actor', 'action', 'type', 'affected', 'stoppedReplay'),
      detail: Object.fromEntries(Object.entries(entry.detail).filter(isSafe)),
      items: entry.items.map((item) => this.item(item)),
    };
  }

  item({ type, id, key, row }: AuditItem): AuditItem {
    return { type, row, ...(id === null || key === null ? { id: null, key: null } : this.identity(type, { id, key })) };
  }
}

export function pick<Whole extends object, Name extends keyof Whole>(
  whole: Whole,
  ...names: Name[]
): Pick<Whole, Name> {
  return Object.fromEntries(names.map((name) => [name, whole[name]])) as Pick<Whole, Name>;
}
