//! The values of the setting `fold_messages`.

use crate::base::named::named_enum;

named_enum! {
    /// When to repair the `system` and `developer` messages that a chat template may drop, refuse or move.
    FoldMessages {
        /// Where Ollama or llama-server shows that its template would. To learn that, we make calls of our own.
        Auto = "auto",
        /// For any server, such as LM Studio or vLLM, and without testing its template.
        Always = "always",
        /// Messages stay as they are.
        Never = "never",
    }
}
