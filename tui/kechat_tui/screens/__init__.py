"""The screens: the chat, the list of chats, help and small dialogs."""
