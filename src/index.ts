export { DefinitionError, type Problem } from './definition/definition-error.js';
export type { CallContext } from './definition/extensions.js';
export { defineExtensions, type TypedExtensions } from './library/extensions.js';
export { CalendarDate } from './values/calendar-date.js';
export { Timestamp } from './values/timestamp.js';
export type { Value, ValueObject } from './values/value.js';
