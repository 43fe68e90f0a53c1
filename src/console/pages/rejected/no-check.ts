import { MISFIT, OTHER_ERROR } from '../../../store/rejections/broken-checks.js';

/** The words for rows that were rejected by no check or constraint, by the name that stands for a check's. */
export const NO_CHECK = new Map([
  [MISFIT, { name: 'Fields', predicate: 'did not fit the fields' }],
  [OTHER_ERROR, { name: 'Other errors', predicate: 'logged an error outside any check' }],
]);
