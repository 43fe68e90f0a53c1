import type { ColumnFacts, TableFacts } from '../admin/types/describe-table.js';
import type { Key } from '../definition/document/place.js';
import type { SchemaKind } from '../definition/json-schema.js';
import type { Role } from '../definition/schema/common.js';
import type { Trace } from '../origins/trace/trace-message.js';

/** The way to a value within a file, such as `['steps', 2, 'set', 'total']`. */
export type Path = readonly Key[];

/** A change to a file's text. `applyEdits` makes it. */
export type Edit =
  /** Makes the mappings that lead there. A string stays a string, however YAML would read it bare. */
  | { readonly kind: 'set'; readonly at: Path; readonly value: unknown }
  /** As `set`, for a formula as it was typed: `5` and `true` are written bare where the key takes them. */
  | { readonly kind: 'setFormula'; readonly at: Path; readonly formula: string }
  /** Also removes each key above it that is left empty, unless the schema requires it. */
  | { readonly kind: 'remove'; readonly at: Path }
  /** `at` ends with the index that the new element gets. Makes the list if there is none. */
  | { readonly kind: 'insert'; readonly at: Path; readonly value: unknown }
  /** Moves a list's element to before what is now at `to`, which may be in another list, or one past the end. */
  | { readonly kind: 'move'; readonly at: Path; readonly to: Path }
  /** Copies a list's element to just after it. Steps and tasks get names that are free. */
  | { readonly kind: 'copy'; readonly at: Path }
  /** Renames the step or task at `at`, or else the key there. All that refers to it in the file follows. */
  | { readonly kind: 'rename'; readonly at: Path; readonly name: string };

/** As much of JSON Schema as the definitions' schemas use. */
export interface JsonSchema {
  readonly $ref?: string;
  readonly definitions?: Readonly<Record<string, JsonSchema>>;
  readonly type?: string | readonly string[];
  readonly description?: string;
  readonly enum?: readonly unknown[];
  readonly anyOf?: readonly JsonSchema[];
  readonly allOf?: readonly JsonSchema[];
  readonly properties?: Readonly<Record<string, JsonSchema>>;
  readonly required?: readonly string[];
  readonly additionalProperties?: JsonSchema | boolean;
  readonly items?: JsonSchema;
  readonly role?: Role;
}

export interface FileEntry {
  /** Within the config folder, with forward slashes. One that is built in code is `definitions.ts(NAME)`. */
  readonly path: string;
  readonly kind: SchemaKind;
  /** What it defines, or else its file's name. */
  readonly name: string;
  /** Changes whenever its text does. */
  readonly version: string;
  readonly problemCount: number;
  /** The file to change it in, if it is built in code. */
  readonly builtIn: string | null;
}

export interface FileText {
  readonly text: string;
  readonly version: string;
}

/** A file's text as it is in the editor, saved or not. */
export interface Draft {
  readonly path: string;
  readonly text: string;
}

export interface Finding {
  readonly severity: 'error' | 'warning';
  readonly message: string;
  /** Another file than the draft's, where the draft breaks that one or it was broken already. */
  readonly path: string;
  /** Both from 1. */
  readonly line: number;
  readonly column: number;
  /** The value or key that it is about. Null in another file, and in text that is not YAML. */
  readonly at: Path | null;
  /** The position within that value, if it is a text. */
  readonly offset: number | null;
}

export interface Analysis {
  /** No error keeps the draft from being traced. That of another type or workflow does not. */
  readonly isSound: boolean;
  readonly findings: readonly Finding[];
  /** It has an http step, a script or a hook, whose effects a trace cannot roll back. Trace it only on request. */
  readonly callsOut: boolean;
  /** The next five times of its `schedule`. */
  readonly schedule: { readonly timezone: string; readonly times: readonly string[] } | null;
}

export interface ScopeName {
  /** As a formula spells it, with any `$` and backticks. */
  readonly text: string;
  readonly kind: 'field' | 'local' | 'step' | 'task' | 'variable' | 'column' | 'builtIn';
  /** Such as its type. */
  readonly detail: string;
  /** What may follow it after a dot. */
  readonly members: readonly ScopeName[];
}

export interface FunctionHelp {
  readonly name: string;
  readonly signature: string;
  readonly help: string;
}

export interface Reference {
  readonly schemas: Readonly<Record<SchemaKind, JsonSchema>>;
  readonly functions: readonly FunctionHelp[];
  /** What a key with one of these roles may name. */
  readonly names: Readonly<Partial<Record<Role, readonly string[]>>>;
}

export interface SampleMessage {
  readonly body: string;
  /** Without one, the type's own format applies. */
  readonly contentType?: string | undefined;
}

export interface Sample extends SampleMessage {
  /** The file or test that it comes from. */
  readonly name: string;
}

/** A field as a file declares it. */
export type DraftedField = string | { readonly list: DraftedField } | { readonly fields: DraftedFields };
export interface DraftedFields {
  readonly [name: string]: DraftedField;
}

/** What one formula gave for the sample, the first few times that it was evaluated for each row. */
export interface FormulaValues {
  readonly at: Path;
  /** None where the sample's rows did not reach it and it depends on a step. */
  readonly results: readonly { readonly row: number; readonly text: string; readonly isError: boolean }[];
}

export interface Suggestion {
  readonly column: string;
  readonly formula: string;
  /** The column is part of the first unique key that the suggestions fill, so it suits `match`. */
  readonly isKey: boolean;
}

export interface TestResult {
  readonly name: string;
  readonly path: string;
  readonly line: number;
  /** None if it passed. */
  readonly failures: readonly string[];
}

/** `GET /api/designer/NAME`, with the request as the query. A worker has these too. */
export interface DesignerReads {
  files(request: object): { readonly isWritable: boolean; readonly files: readonly FileEntry[] };
  /** On a worker, and for what is built in code, the text is made from the data, with no comments or secrets. */
  open(request: { path: string }): FileText & { readonly isWritable: boolean; readonly analysis: Analysis };
  reference(request: object): Reference;
}

/** `POST /api/designer/NAME`, in `dev` only. */
export interface DesignerActions {
  /** Loads the config folder with the draft in place of its file, and checks the draft against the tables. */
  analyze(request: Draft): Analysis;
  /** What a formula at `at` may name. It need not be written yet. `functions` are those allowed there. */
  scope(request: Draft & { at: Path }): { readonly names: readonly ScopeName[]; readonly functions: readonly string[] };
  tables(request: object): {
    readonly tables: readonly { readonly name: string; readonly columns: readonly string[] }[];
  };
  table(request: { table: string }): TableFacts;
  /** Formulas for the columns of the table of the step at `at`, from the names that are in scope there. */
  suggest(request: Draft & { at: Path }): { readonly suggestions: readonly Suggestion[] };
  /** Writes a type and a test that holds its sample, as `init --table` does. */
  createType(request: { table: string; type?: string | undefined; sample: string }): {
    readonly path: string;
    readonly notes: readonly string[];
  };
  /** From samples/ and tests/. The last has every declared field and no values. */
  samples(request: Draft): { readonly samples: readonly Sample[] };
  /** A field for all that the sample's rows hold, declared or not. Null if the draft is too broken to read it. */
  sampleFields(request: Draft & SampleMessage): { readonly fields: DraftedFields | null };
  /** What a workflow's formulas give, with the variables of its next run and the tasks of its latest. */
  evaluateWorkflow(request: Draft): {
    readonly formulas: readonly FormulaValues[];
    /** What the next run would begin with. */
    readonly variables: Readonly<Record<string, string>>;
  };
  /** Runs a message through the draft, and rolls it back. 409 if the draft has errors. */
  trace(request: Draft & SampleMessage): { readonly trace: Trace; readonly formulas: readonly FormulaValues[] };
  /** Adds a test to tests/TYPE.yaml that expects what the message now does. Save the type first. */
  keepTest(request: { type: string; name: string } & SampleMessage): { readonly path: string };
  /** Runs the saved tests: all, those of one file, or those that send to or run one type or workflow. */
  runTests(request: { path?: string | undefined; subject?: string | undefined }): {
    readonly tests: readonly TestResult[];
  };
  /** Answers once `dev` runs the files as they are saved. 409 with their problems if it cannot. */
  reload(request: object): object;
}

export type DesignerRoutes = DesignerReads & DesignerActions;
export type RouteName = keyof DesignerRoutes;
export type RouteRequest<Name extends RouteName> = Parameters<DesignerRoutes[Name]>[0];
export type RouteResult<Name extends RouteName> = ReturnType<DesignerRoutes[Name]>;

export type { ColumnFacts, Role, SchemaKind, TableFacts };
