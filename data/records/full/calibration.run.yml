date: '2027-01-03'
seconds: 67
parameters: profile = full
