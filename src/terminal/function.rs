//! Names the function that a control sequence in a program's output calls.

use super::scan::Csi;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Function {
    SetPen,
    SetCursorShape,
    SetModes,
    ResetModes,
    SetMargins,
    SoftReset,

    /// A movement that vt100 gets right as it stands.
    Move,
    /// A movement up, down or left, which starts from the last column if a wrap is pending.
    Step,
    RelativeColumn,
    RelativeRow,
    AbsoluteRow,
    SaveCursor,
    RestoreCursor,
    TabForward,
    TabBackward,
    ClearTabStops,

    EraseInRow,
    EraseInScreen,
    InsertCells,
    DeleteCells,
    EraseCells,
    InsertRows,
    DeleteRows,
    ScrollUp,
    ScrollDown,
    RepeatCharacter,

    PushKittyFlags,
    PopKittyFlags,
    SetKittyFlags,
    SetKeyModifierOption,

    /// One of xterm's window operations, which include the stack of titles.
    Window,
    Query(Query),
    Unsupported,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Query {
    PrimaryAttributes,
    SecondaryAttributes,
    Version,
    /// The terminal's health or the cursor's position, depending on the parameter.
    Status,
    Mode,
    KittyFlags,
    KeyModifierOption,
}

impl Function {
    pub fn of(csi: Csi<'_>) -> Self {
        match csi.name() {
            (None | Some(b'?'), None, b'K') => Self::EraseInRow,
            (None | Some(b'?'), None, b'J') => Self::EraseInScreen,
            (None | Some(b'?'), None, b'h') => Self::SetModes,
            (None | Some(b'?'), None, b'l') => Self::ResetModes,
            (None | Some(b'?'), None, b'n') => Self::Query(Query::Status),
            (None | Some(b'?'), Some(b'$'), b'p') => Self::Query(Query::Mode),
            (None, None, last) => Self::of_final_byte(last),
            (None, Some(b' '), b'q') => Self::SetCursorShape,
            (None, Some(b'!'), b'p') => Self::SoftReset,
            (Some(b'>'), None, b'u') => Self::PushKittyFlags,
            (Some(b'<'), None, b'u') => Self::PopKittyFlags,
            (Some(b'='), None, b'u') => Self::SetKittyFlags,
            (Some(b'?'), None, b'u') => Self::Query(Query::KittyFlags),
            (Some(b'>'), None, b'm' | b'n') => Self::SetKeyModifierOption,
            (Some(b'?'), None, b'm') => Self::Query(Query::KeyModifierOption),
            (Some(b'>'), None, b'c') => Self::Query(Query::SecondaryAttributes),
            (Some(b'>'), None, b'q') => Self::Query(Query::Version),
            _ => Self::Unsupported,
        }
    }

    /// The function of a sequence that has neither a private marker nor an intermediate byte.
    fn of_final_byte(last: u8) -> Self {
        match last {
            b'm' => Self::SetPen,
            b'r' => Self::SetMargins,
            b'C' | b'E' | b'F' | b'G' | b'H' | b'f' | b'`' => Self::Move,
            b'A' | b'B' | b'D' => Self::Step,
            b'a' => Self::RelativeColumn,
            b'e' => Self::RelativeRow,
            b'd' => Self::AbsoluteRow,
            b's' => Self::SaveCursor,
            b'u' => Self::RestoreCursor,
            b'I' => Self::TabForward,
            b'Z' => Self::TabBackward,
            b'g' => Self::ClearTabStops,
            b'@' => Self::InsertCells,
            b'P' => Self::DeleteCells,
            b'X' => Self::EraseCells,
            b'L' => Self::InsertRows,
            b'M' => Self::DeleteRows,
            b'S' => Self::ScrollUp,
            b'T' => Self::ScrollDown,
            b'b' => Self::RepeatCharacter,
            b't' => Self::Window,
            b'c' => Self::Query(Query::PrimaryAttributes),
            _ => Self::Unsupported,
        }
    }
}
