import { useEffect } from 'react';
import { deleteDefinition } from '../../api/designer.js';
import { Ask } from '../../parts/ask.js';
import { goTo } from '../../shell/location.js';
import { useDesign } from '../design.js';
import { type DraftState, drafts } from '../draft.js';
import { IconButton } from '../icons.js';
import { refreshFiles } from '../queries.js';

const VIEWS = ['Design', 'Both', 'YAML'] as const;
export type View = (typeof VIEWS)[number];

export interface ListSwitch {
  readonly isListed: boolean;
  setListed(isListed: boolean): void;
}

interface ToolbarProps {
  readonly state: DraftState;
  readonly view: View;
  readonly onView: (view: View) => void;
  readonly list: ListSwitch;
  readonly isGone: boolean;
}

export function Toolbar({ state, view, onView, list, isGone }: ToolbarProps) {
  const { file, draft, isReadOnly, save } = useDesign();
  const isUnsaved = state.isChanged || isGone;
  useKeys();

  async function remove(): Promise<string> {
    await deleteDefinition(file.path, draft.saved.version);
    drafts.delete(file.path);
    await refreshFiles();
    goTo('designer');
    return `Deleted ${file.path}.`;
  }

  return (
    <div className="toolbar">
      <IconButton
        icon="files"
        label="Files"
        aria-expanded={list.isListed}
        onClick={() => list.setListed(!list.isListed)}
      />
      <h1>{file.name}</h1>
      <span className="grow muted clipped">{file.path}</span>
      <div className="segments">
        {VIEWS.map((each) => (
          <button key={each} type="button" aria-pressed={each === view} onClick={() => onView(each)}>
            {each}
          </button>
        ))}
      </div>
      {isReadOnly ? (
        <span className="badge">{file.builtIn ? 'read-only' : 'read-only: edit it with rowgate dev'}</span>
      ) : (
        <>
          <IconButton icon="undo" label="Undo" disabled={!state.canUndo} onClick={() => draft.undo()} />
          <IconButton icon="redo" label="Redo" disabled={!state.canRedo} onClick={() => draft.redo()} />
          <Ask label="Delete file" verb="Delete" title={`Delete ${file.path}?`} tone="danger" onConfirm={remove}>
            <p>The file is removed from the config folder. Undo does not bring it back.</p>
          </Ask>
          <button type="button" className={isUnsaved ? 'save primary' : 'save'} disabled={!isUnsaved} onClick={save}>
            {isUnsaved ? 'Save' : 'Saved'}
          </button>
        </>
      )}
    </div>
  );
}

/** Undo, redo and save work on the file, wherever the focus is. */
function useKeys(): void {
  const { draft, save } = useDesign();

  useEffect(() => {
    function onKey(event: KeyboardEvent): void {
      const key = (event.ctrlKey || event.metaKey) && !event.altKey && event.key.toLowerCase();
      if (!key || !draft.isWritable || document.querySelector('dialog[open]')) return;

      const target = event.target as HTMLElement;
      if (key === 's') {
        // A name is taken when its field is left.
        if (target.matches('input')) target.blur();
        void save();
      } else if (target.closest('[data-own-history]')) return;
      else if (key === 'y' || (key === 'z' && event.shiftKey)) draft.redo();
      else if (key === 'z') draft.undo();
      else return;
      event.preventDefault();
    }

    addEventListener('keydown', onKey, true);
    return () => removeEventListener('keydown', onKey, true);
  }, [draft, save]);
}
