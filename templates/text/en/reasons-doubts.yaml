open_doubts: "a number may be wrong, and the doubt is not accepted"
