export interface CallLimits {
  /** What workers share the rate under. */
  readonly name: string;
  /** For each worker. */
  readonly concurrency: number;
  /** The time from one call to the next that `rate` allows, for all workers together. */
  readonly intervalMs: number | undefined;
}

interface ConnectionBase extends CallLimits {
  /** Any part of it may be a credential. Errors, logs and pages give the connection's name instead. */
  readonly url: string;
  readonly timeoutMs: number;
}

export interface HttpConnection extends ConnectionBase {
  readonly kind: 'http';
  /** Their names are in lower case. */
  readonly headers: Readonly<Record<string, string>>;
  readonly secret: string | undefined;
}

export interface PostgresConnection extends ConnectionBase {
  readonly kind: 'postgres';
}

/** Another system, as rowgate.yaml names it. */
export type NamedConnection = HttpConnection | PostgresConnection;
