// The "Send a push" box in the block editor. The choice is a field of the post, and is saved with it.
(({ apiFetch, components, data, editor, editPost, element, plugins }) => {
  const { createElement, Fragment, useEffect, useState } = element;
  // WordPress 6.6 moved these.
  const { PluginPostStatusInfo, PluginPrePublishPanel } = editor.PluginPostStatusInfo ? editor : editPost;
  const POLL_MS = 2000;

  // Pushahead answers after the save has ended. A status that ends in "…" is still waiting for that.
  function useStatus() {
    const post = data.useSelect((select) => select("core/editor").getCurrentPost(), []);
    const [status, setStatus] = useState(post.pushahead_status);
    useEffect(() => {
      let timer;
      let isCurrent = true;
      const show = (latest) => {
        if (!isCurrent) return;
        setStatus(latest.pushahead_status);
        if (latest.pushahead_status?.endsWith("…")) timer = setTimeout(ask, POLL_MS);
      };
      const ask = () => {
        const type = data.select("core").getEntityConfig("postType", post.type);
        apiFetch({ path: `${type.baseURL}/${post.id}?context=edit&_fields=id,pushahead_status` }).then(show, () => {});
      };
      show(post);
      return () => {
        isCurrent = false;
        clearTimeout(timer);
      };
    }, [post]);
    return status;
  }

  function Box() {
    const checked = data.useSelect((select) => select("core/editor").getEditedPostAttribute("pushahead_send"), []);
    const { editPost: edit } = data.useDispatch("core/editor");
    const help = useStatus();
    const onChange = (value) => edit({ pushahead_send: value });
    const box = createElement(components.CheckboxControl, { label: "Send a push", checked: !!checked, help, onChange });
    return createElement(
      Fragment,
      null,
      createElement(PluginPostStatusInfo, null, box),
      createElement(PluginPrePublishPanel, null, box),
    );
  }

  plugins.registerPlugin("pushahead", { render: Box, icon: null });
})(window.wp);
