import type { Routine } from './catalog-rows.js';

export type Conduct = 'harmless' | 'clock' | 'state' | 'unknown';

const names = (list: string): ReadonlySet<string> => new Set(list.split(/\s+/));

export const CLOCK_FUNCTIONS = names('now transaction_timestamp statement_timestamp');

/** Functions whose result no other row can predict. */
export const GENERATORS = names('nextval gen_random_uuid uuidv4 uuidv7 uuid_generate_v4');

const STATE = names(`set_config setseed currval lastval setval pg_notify pg_my_temp_schema pg_listening_channels
  pg_current_xact_id pg_current_xact_id_if_assigned pg_current_snapshot pg_xact_status mxid_age`);
/** Those of them whose work outlasts the transaction. */
export const LASTING = names('pg_notify setval');
const STATE_PREFIXES = ['txid_', 'pg_advisory_', 'pg_try_advisory_'];

const HARMLESS = names(`random random_normal array_shuffle array_sample gen_random_uuid uuidv4 uuidv7 nextval
  clock_timestamp timeofday timezone current_query pg_sleep pg_sleep_for pg_sleep_until pg_typeof pg_column_size
  pg_trigger_depth pg_backend_pid pg_has_role pg_get_serial_sequence pg_client_encoding pg_collation_for
  pg_is_in_recovery pg_input_is_valid pg_input_error_info`);

/** What a function of Postgres itself does. Unlike a user's, its declared volatility can be trusted. */
export function conductOfBuiltin(name: string, volatility: string, argumentCount: number): Conduct {
  if (CLOCK_FUNCTIONS.has(name) || (name === 'age' && argumentCount === 1)) return 'clock';
  if (STATE.has(name) || STATE_PREFIXES.some((prefix) => name.startsWith(prefix))) return 'state';
  if (volatility === 'i' || HARMLESS.has(name)) return 'harmless';

  // Stable functions depend on settings and the catalog, but for those that report on the server or export tables.
  return volatility === 's' && !name.startsWith('pg_') && !name.includes('_to_xml') ? 'harmless' : 'unknown';
}

const PURE_EXTENSIONS = names(`btree_gin btree_gist citext cube earthdistance fuzzystrmatch hstore intarray ltree
  pg_trgm pgcrypto seg unaccent uuid-ossp vector`);

/** Whether a function of an extension is known to compute its result and do nothing else. */
export function isPureExtension({ extension, name, volatility }: Routine): boolean {
  if (extension === 'pg_trgm' && name === 'set_limit') return false;
  return extension === 'postgis' ? volatility === 'i' : PURE_EXTENSIONS.has(extension ?? '');
}

/** Settings that decide what names mean, whose privileges count, or which triggers fire. */
export const RESOLVING_SETTINGS = names('search_path role session_authorization session_replication_role');

export const TRANSACTION_COLUMNS = names('xmin xmax cmin cmax');

const CLOCK_WORDS = names('now today tomorrow yesterday');
const TIME_WORDS = names('am pm utc z allballs');

/** Whether Postgres would read a constant as a time by the transaction's clock: `'now'`, `'today 10:00'`. */
export function isClockLiteral(text: string): boolean {
  const found = text.toLowerCase().match(/\p{L}+/gu) ?? [];
  const telling = found.filter((word) => !TIME_WORDS.has(word));
  return telling.length > 0 && telling.every((word) => CLOCK_WORDS.has(word));
}
