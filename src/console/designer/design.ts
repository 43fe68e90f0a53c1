import { createContext, use } from 'react';
import type { YamlText } from '../../designer/edits/yaml-text.js';
import type { Analysis, Edit, FileEntry, JsonSchema, Path, Reference } from '../../designer/protocol.js';
import type { FileDraft } from './draft.js';
import type { Trial } from './trial.js';

/** The open file, as every part of the designer sees it. */
export interface Design {
  readonly file: FileEntry;
  readonly draft: FileDraft;
  readonly yaml: YamlText;
  readonly isReadOnly: boolean;
  /** That of this kind of file. */
  readonly schema: JsonSchema;
  readonly reference: Reference;
  /** The latest that has come. It lags a moment behind the text. */
  readonly analysis: Analysis;
  readonly trial: Trial;
  /** Any path in the file. A board or panel takes from it the part that it shows, such as a step. */
  readonly selection: Path;
  select(at: Path): void;
  /** Opens the YAML at that place. */
  reveal(at: Path): void;
  /** One step in the history. False, and the user is told why, if it is refused. */
  edit(...edits: Edit[]): boolean;
  /** The same for a keystroke, which one undo takes back together with those around it. */
  type(...edits: Edit[]): boolean;
  /** Saves the file. Resolves to whether it did. */
  save(): Promise<boolean>;
}

export const DesignContext = createContext<Design | undefined>(undefined);

export function useDesign(): Design {
  const design = use(DesignContext);
  if (!design) throw new Error('This belongs within a workspace.');
  return design;
}
