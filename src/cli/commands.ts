/** Each has a file `commands/NAME.ts` that exports `define(command)`, and is loaded only when it is named. */
export const COMMANDS = {
  worker: 'Consume messages and run them into Postgres',
  dev: 'Run the worker on an embedded database and queue, reloading definitions on change',
  publish: 'Send a message for each JSON value of a file or of standard input',
  validate: 'Check the definitions, and their tables if there is a database',
  explain: "Show a type's statements, which of them a batch shares, and lookups with no index",
  test: 'Run the tests of the definitions on an embedded database',
  status: 'Show the state, backlog and dead letters of each type',
  enable: 'Let a disabled type run again',
  disable: 'Stop a type on every worker, keeping its messages',
  dead: 'List, show, replay or discard dead letters',
  purge: 'Erase the bodies, rejected rows and errors of chosen messages',
  audit: 'Show who enabled, disabled, edited, replayed, discarded or purged what',
  migrate: "Create or upgrade Rowgate's own schema",
};
