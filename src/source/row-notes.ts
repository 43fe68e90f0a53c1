// A rejected row is typed again with no file around it, so what its reader knew travels in keys of the row itself.

/** Holds a `Spelling`, on a row that JSON's rules would read differently. */
export const SPELLING = '#format';

export type Spelling = 'xml' | 'csv' | 'csv with decimal commas' | 'csv with unclear decimals';

/** Says why the row could not be taken apart. It is rejected for as long as it has this key. */
export const FAULT = '#fault';

/** The cells of a CSV row beyond its header. */
export const EXTRA = '#extra';

/** The text of an XML element that also has attributes or children, or of a line that is not JSON. */
export const RAW_TEXT = '#text';

/** The label of a CSV row that may be a spreadsheet's total. */
export const TOTAL = '#totalRow';

/** Set where some date of the CSV source, such as `12.31.2026`, has the month first though it has points. */
export const MONTH_FIRST = '#monthFirst';

/** Before a `/PATH` that crossed a list, and so holds a value for each element. */
export const SEVERAL = '#several';
