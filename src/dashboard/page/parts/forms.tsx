import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";

/** A form's fields, with the name and value of the button that sent it. */
export type Values = Partial<Record<string, string>>;

export const submitted =
  (handle: (values: Values) => void) =>
  (event: SubmitEvent): void => {
    event.preventDefault();
    const data = new FormData(event.target as HTMLFormElement, event.submitter);
    handle(Object.fromEntries([...data].map(([name, value]) => [name, String(value)])));
  };

type ActionProps = { action(values: Values): Promise<void>; children: ComponentChildren };

/** A form that acts on the daemon. It is sent once at a time, and shows a refusal in place. */
export function ActionForm({ action, children }: ActionProps) {
  const [{ busy, problem }, setState] = useState<{ busy?: boolean; problem?: string }>({});
  async function send(values: Values) {
    if (busy) return;
    setState({ busy: true });
    try {
      await action(values);
      setState({});
    } catch (error) {
      setState({ problem: (error as Error).message });
    }
  }
  return (
    <form class="action" aria-busy={busy} onSubmit={submitted(send)}>
      {children}
      {problem && (
        <p class="problem" role="alert">
          {problem}
        </p>
      )}
    </form>
  );
}

/** A button that asks first, in a dialog that holds `children`. */
export function Confirm(props: ActionProps & { label: string; title: string; dangerous?: boolean }) {
  const { label, title, dangerous, action, children } = props;
  const dialog = useRef<HTMLDialogElement>(null);
  const close = () => dialog.current?.close();
  return (
    <>
      <button type="button" onClick={() => dialog.current?.showModal()}>
        {label}…
      </button>
      <dialog ref={dialog} aria-label={title}>
        <h2>{title}</h2>
        <ActionForm action={(values) => action(values).then(close)}>
          {children}
          <div class="buttons">
            <button type="button" onClick={close}>
              Cancel
            </button>
            <button type="submit" class={dangerous ? "danger" : "primary"}>
              {label}
            </button>
          </div>
        </ActionForm>
      </dialog>
    </>
  );
}
