//! Why something was not rewritten. Every such case has a reason, so that nothing fails in silence.

use crate::base::named::named_enum;

named_enum! {
    /// Why a request, or one item in it, went on unchanged.
    Reason {
        /// `PROMPTPRESS_DISABLE` is set.
        Disabled = "disabled",
        /// The caller asked for this request to be left alone.
        Bypassed = "bypassed",
        /// The conversation's signed thinking is bound to the prefix that it has without promptpress.
        BoundThinking = "bound_thinking",
        /// The method is not POST.
        NotPost = "not_post",
        /// The path belongs to no known API.
        UnknownRoute = "unknown_route",
        /// A signature or digest covers the body.
        Signed = "signed",
        /// The body has a `Content-Encoding`.
        Compressed = "compressed",
        /// The body is not a well-formed JSON object.
        NotJson = "not_json",
        /// Reading the body failed.
        BodyError = "body_error",
        /// The body or item is over a size limit.
        TooLarge = "too_large",
        /// The result is under the least size.
        TooSmall = "too_small",
        /// The item is nested too deeply.
        TooDeep = "too_deep",
        /// The request has more tools than are minified.
        TooMany = "too_many",
        /// The item has the wrong type, a repeated keyword or a lone surrogate.
        Malformed = "malformed",
        /// The settings name this tool as one to leave alone.
        Excluded = "excluded",
        /// The result's call reads or edits a file, or asks for raw output.
        FileCall = "file_call",
        /// The result is what a program printed whose layout may be under test.
        ProgramOutput = "program_output",
        /// The result looks like a diff or a numbered file view.
        FileText = "file_text",
        /// The result's call is not in the request.
        UnknownCall = "unknown_call",
        /// The result goes to a program that the model wrote, not to the model.
        ReadByCode = "read_by_code",
        /// Two changes fell on the same bytes. This is a fault in promptpress.
        EditsOverlap = "edits_overlap",
        /// The text is a field of a structured result, or its tool declares an output schema.
        Structured = "structured",
    }
}
