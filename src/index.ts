export { DefinitionError, type Problem } from './definition/definition-error.js';
export type { CallContext, ScriptContext } from './definition/extensions.js';
export type { MessageInfo, Outcome } from './formula/formula.js';
export * from './library/builder.js';
export { defineExtensions, type TypedExtensions } from './library/extensions.js';
export {
  createPublisher,
  PublishError,
  type Publisher,
  type PublisherOptions,
  type PublishOptions,
} from './library/publisher.js';
export { stepsFor, type TypedSteps } from './library/typed-steps.js';
export { type RunningWorker, startWorker, type WorkerOptions } from './library/worker.js';
export type { Numeric } from './values/numbers/number.js';
export { CalendarDate } from './values/time/calendar-date.js';
export { Timestamp } from './values/time/timestamp.js';
export type { Value, ValueObject } from './values/value.js';
