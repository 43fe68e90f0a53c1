import { MISFIT, OTHER_ERROR } from '../../src/store/rejections/broken-checks.js';
import type { Site } from '../../test/support/site.js';
import { TYPE } from './workload.js';

/** The sku in one dead letter's body, and nowhere else. */
export const RARE_TEXT = 'SKU-RARE';

/** The steps that a dead letter failed at, each with its SQLSTATE and reason. */
const CAUSES = `(values
  (0, 'addEntry', '23514', 'new row for relation "ledger" violates check constraint "ledger_quantity_check"'),
  (1, 'addOrder', '23505', 'duplicate key value violates unique constraint "orders_order_no_key"'),
  (2, 'lookUpProduct', null, 'Gave up after 12 attempts: no row of products matched'),
  (3, null, null, 'Field "quantity" is not an integer')) as cause (number, step, code, reason)`;

const CONSTRAINT = `nullif(split_part(split_part(reason, 'constraint "', 2), '"', 1), '')`;

/**
 * Six days of a busy installation: every tenth record is a dead letter, with its error and its rejected row, so that
 * the dead letters are spread over the whole table.
 */
export async function recordHistory(site: Site, records: number): Promise<void> {
  await site.sql(`
    insert into rowgate.message_records (type, key, status, attempts, body_hash, updated_at, step, code, reason, body, envelope,
      tracked_names, tracked_values)
    select '${TYPE}', id, case when n % 10 = 0 then 'dead' else 'succeeded' end, 1, md5(id)::uuid,
      now() - interval '6 days 2 hours' + interval '6 days' * (n::float8 / ${records}),
      step, code, 'Row 1 was rejected: ' || reason || ': order' || n,
      case when n % 10 = 0 then convert_to(json_build_object(
        'reference', 'R' || n, 'orderNo', 'order' || n, 'email', 'known' || n || '@example.com', 'name', 'Customer ' || n,
        'sku', case n when 10 then '${RARE_TEXT}' else 'SKU-' || n % 1000 end, 'quantity', 0)::text, 'UTF8') end,
      case when n % 10 = 0 then jsonb_build_object('id', id, 'contentType', 'application/json') end,
      'order', 'order' || n / 2
    from generate_series(1, ${records}) n
    cross join lateral (select lpad(to_hex(n), 8, '0') || left(md5(n::text), 24) as id) named
    left join ${CAUSES} on number = case when n % 10 = 0 then n / 10 % 4 end;

    insert into rowgate.activity
    select date_trunc('minute', now()) - n * interval '1 minute', '${TYPE}', 1000, 10, 100 from generate_series(1, 1440) n`);
  await explainDeadLetters(site);
}

/** Gives each dead letter the error and the rejected row that a worker would have left. */
export async function explainDeadLetters(site: Site): Promise<void> {
  await site.sql(`
    insert into rowgate.error_log (type, key, attempt, row_number, step, severity, code, message, path, logged_at, check_name)
    select type, key, 1, 1, step, 'error', code, reason, '[{"step": "lookUpCustomer", "outcome": "one"}]', updated_at,
      ${CONSTRAINT}
    from rowgate.message_records where status = 'dead';

    insert into rowgate.rejections (type, key, row_number, data, reason, rejected_at, check_names)
    select type, key, 1, convert_from(body, 'UTF8')::jsonb, reason, updated_at,
      coalesce(${CONSTRAINT}, case when step is null then '${MISFIT}' else '${OTHER_ERROR}' end)
    from rowgate.message_records where status = 'dead'`);
  await site.sql('vacuum analyze');
  await site.sql('checkpoint');
}
