import type { Violation } from '../../engine/row-run.js';

/** These stand among the names of a row's checks, for the errors that come from no check or constraint. */
export const MISFIT = '(fields)';
export const OTHER_ERROR = '(other)';

/**
 * The `check_names` of a rejected row.
 * @param misfit the error with which the row did not fit its fields
 */
export function checkNamesOf(errors: readonly Violation[], misfit?: string): string {
  const names = errors.map(({ check, message }) => check?.name ?? (message === misfit ? MISFIT : OTHER_ERROR));
  return [...new Set(names)].join('\u001f');
}

/** The `id`, `type` and `name` of each check of the rows that release 0.1.0 rejected, which have no `check_names`. */
export function loggedChecks(schema: string): string {
  return `select distinct r.id, type,
      coalesce(check_name, case when step is null then '${MISFIT}' else '${OTHER_ERROR}' end) collate "C" as name
    from ${schema}.rejections r join ${schema}.error_log using (type, key, row_number)
    where check_names is null and severity = 'error'`;
}

/** A condition on a rejected row: it broke the check that the parameter names. */
export function brokeCheck(schema: string, parameter: string): string {
  return `(strpos(chr(31) || check_names || chr(31), chr(31) || ${parameter} || chr(31)) > 0
    or id in (select id from (${loggedChecks(schema)}) logged where name = ${parameter}))`;
}
