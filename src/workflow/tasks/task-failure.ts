import { errorText } from '../../errors/error-text.js';
import { isPostgresError } from '../../postgres/error-class.js';
import { ValueError } from '../../values/value.js';
import { storableText, type TaskYield } from './task-state.js';

/** What `$task.ErrorCode` and `$task.ErrorMsg` are to read. */
export function failureOf(error: unknown): TaskYield & { readonly errorMessage: string } {
  if (isPostgresError(error)) {
    const { code, message, detail } = error;
    return { errorCode: code, errorMessage: storableText(detail ? `${message}. ${detail}` : message) };
  }
  const errorCode = error instanceof ValueError ? error.code : undefined;
  return { errorCode, errorMessage: storableText(errorText(error)) };
}
