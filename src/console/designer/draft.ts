import type { CompletionSource } from '@codemirror/autocomplete';
import { history, isolateHistory, redo, redoDepth, undo, undoDepth } from '@codemirror/commands';
import { EditorState } from '@codemirror/state';
import { EditorView } from '@codemirror/view';
import { diff3Merge, type MergeRegion } from 'node-diff3';
import { parseText, type YamlText } from '../../designer/edits/yaml-text.js';
import type { FileText } from '../../designer/protocol.js';
import { ApiError } from '../api/client.js';
import { readDefinition, saveDefinition } from '../api/designer.js';
import { changeBetween, createView } from './code/create-view.js';
import { completing } from './code/formula-language.js';
import { MARK_LAYERS } from './code/marks.js';
import { YAML_EDITING } from './code/yaml-language.js';
import { asEdited, asSaved } from './file-text.js';

export interface DraftState {
  /** As `asEdited` gives it. */
  readonly text: string;
  /** The last text that was YAML, so that the diagram stays while a line is half typed. */
  readonly yaml: YamlText;
  readonly isReadable: boolean;
  readonly isChanged: boolean;
  readonly canUndo: boolean;
  readonly canRedo: boolean;
  /** The file as it is on disk, if it has changed there in lines that the draft has changed too. */
  readonly conflict: FileText | undefined;
}

/** The files that were opened in this tab, by path. Each keeps its changes and its history while another is on show. */
export const drafts = new Map<string, FileDraft>();

const listeners = new Set<() => void>();

export function onDraftChange(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

addEventListener('beforeunload', (event) => {
  if ([...drafts.values()].some(({ state }) => state.isChanged)) event.preventDefault();
});

/** A file being edited. Its text lives in the YAML editor, so forms, diagram and text share that editor's history. */
export class FileDraft {
  readonly view: EditorView;
  readonly host: HTMLElement;
  state: DraftState;
  /** Hears where the user puts the cursor in the text. */
  onCursor: (offset: number) => void = () => {};
  complete: CompletionSource = () => null;

  private conflict: FileText | undefined;
  private turn: Promise<unknown> = Promise.resolve();

  /** @param saved what the draft started from, as it is on disk */
  constructor(
    readonly path: string,
    public saved: FileText,
    readonly isWritable: boolean,
  ) {
    const listener = EditorView.updateListener.of(({ docChanged, transactions, state }) => {
      if (docChanged) this.publish();
      if (transactions.some((each) => each.isUserEvent('select'))) this.onCursor(state.selection.main.head);
    });
    const completion = completing((context) => this.complete(context));
    const extensions = [
      completion,
      YAML_EDITING,
      MARK_LAYERS,
      history(),
      EditorState.readOnly.of(!isWritable),
      listener,
    ];

    ({ view: this.view, host: this.host } = createView('YAML', asEdited(saved.text), extensions));
    this.state = this.stateAfter(undefined);
  }

  /** @param isTyping whether one undo may take it back together with the keystrokes around it */
  write(text: string, isTyping = false): void {
    if (text === this.state.text) return;

    const grouping = isTyping ? { userEvent: 'input.type' } : { annotations: isolateHistory.of('full') };
    this.view.dispatch({ changes: changeBetween(this.state.text, text), ...grouping });
  }

  undo(): void {
    undo(this.view);
  }

  redo(): void {
    redo(this.view);
  }

  /** If the file has changed meanwhile, that is merged in first. False if a conflict stands in the way. */
  save(isDeleted: boolean): Promise<boolean> {
    return this.inTurn(async () => {
      try {
        await this.put(isDeleted ? null : this.saved.version);
      } catch (error) {
        if (!(error instanceof ApiError && error.status === 409)) throw error;
        this.receive(await readDefinition(this.path));
        await this.put(this.saved.version);
      }
      return !this.conflict;
    });
  }

  /** Takes in what is on disk now. */
  refresh(read: () => Promise<FileText>): Promise<void> {
    return this.inTurn(async () => this.receive(await read()));
  }

  /** Ends the conflict with this text. The history then holds the disk's text, and before that the draft's. */
  settle(disk: FileText, merged: string): void {
    this.saved = disk;
    this.conflict = undefined;
    this.write(asEdited(disk.text));
    this.write(merged);
    this.publish();
  }

  private async put(version: string | null): Promise<void> {
    if (this.conflict) return;

    this.saved = await saveDefinition(this.path, asSaved(this.saved.text, this.state.text), version);
    this.publish();
  }

  private receive(disk: FileText): void {
    if (disk.version === this.saved.version && !this.conflict) return;

    const regions = this.mergeWith(disk);
    if (regions.some(({ conflict }) => conflict)) {
      this.conflict = disk;
      this.publish();
    } else {
      this.settle(disk, regions.flatMap(({ ok = [] }) => ok).join('\n'));
    }
  }

  /** In a conflict, `a` has the draft's lines and `b` those on disk. */
  mergeWith(disk: FileText): MergeRegion<string>[] {
    const linesOf = (text: string) => asEdited(text).split('\n');
    if (!this.state.isChanged) return [{ ok: linesOf(disk.text) }];
    return diff3Merge(linesOf(this.state.text), linesOf(this.saved.text), linesOf(disk.text));
  }

  /** A read that overtook a save would bring the older text back. */
  private inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.turn.then(work);
    this.turn = result.catch(() => {});
    return result;
  }

  private publish(): void {
    this.state = this.stateAfter(this.state);
    for (const listener of listeners) listener();
  }

  private stateAfter(before: DraftState | undefined): DraftState {
    const { state } = this.view;
    const text = state.doc.toString();
    const yaml = parseText(text);
    const isReadable = yaml.data !== undefined;

    return {
      text,
      yaml: isReadable ? yaml : (before?.yaml ?? yaml),
      isReadable,
      isChanged: text !== asEdited(this.saved.text),
      canUndo: this.isWritable && undoDepth(state) > 0,
      canRedo: this.isWritable && redoDepth(state) > 0,
      conflict: this.conflict,
    };
  }
}
